#include "api/v3io/functions.h"
#include "api/v3io/tables/feed_members.h"
#include "api/v3io/tables/index_functions.h"
#include "api/v3io/tables/schema_member.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "store/catalog/directories.h"
#include "store/catalog/pins.h"
#include "store/scan/regions.h"
#include "table/read/table_list.h"
#include "table/write/creation.h"
#include "table/write/naming.h"

namespace sheaf::v3io {
namespace {

constexpr std::int64_t kDefaultListedTables = 1000;

Result<store::KeyColumn> KeyColumnOf(Json json) {
  SHEAF_ASSIGN(const Members members, Members::Of(json, "it"));
  SHEAF_TRY(members.Only({"name", "type"}));
  SHEAF_ASSIGN(const std::string_view name, members.RequiredText("name"));
  SHEAF_ASSIGN(const std::string_view type_name, members.RequiredText("type"));
  SHEAF_TRY(CheckWritableAttribute(name));
  const std::optional<FieldType> type = FindFieldType(type_name);
  if (!type) {
    return Invalid(
        "{} has the type {}; use string, binary, long, double, decimal, date or timestamp",
        Quote(name), Quote(type_name));
  }
  return store::KeyColumn{std::string(name), *type};
}

Result<store::KeyColumn> KeyColumnIn(const Members& members, std::string_view member) {
  SHEAF_ASSIGN(const std::optional<Json> json, members.Object(member));
  Result<store::KeyColumn> column = json ? KeyColumnOf(*json) : store::KeyColumn();
  return column ? column : Within(member, std::move(column.error()));
}

void WriteKeyColumn(JsonWriter& json, const store::KeyColumn& column) {
  if (!column.exists()) {
    json.Null();
    return;
  }
  // A named table's partition column that its schema lacks is known only as text.
  const FieldType type = column.type == FieldType::kNull ? FieldType::kString : column.type;
  json.BeginObject().Member("name", column.name).Member("type", NameOf(type)).EndObject();
}

// Writes members of an object that the caller has begun.
Status WriteDefinition(store::Session& session, PathView path, JsonWriter& json) {
  SHEAF_ASSIGN(const store::Table table, store::GetTable(session, path));
  SHEAF_ASSIGN(const std::vector<std::string> columns, table::PartitionColumns(session, path));
  const store::KeyRule& rule = table.definition.key_rule();
  json.Member("Kind", rule.is_declared() ? "declared" : "named");
  WriteKeyColumn(json.Key("Key"), rule.key);
  WriteKeyColumn(json.Key("SortingKey"), rule.sorting_key);
  json.Key("PartitionBy").BeginArray();
  for (const std::string& name : columns) {
    const Field* const field = rule.schema != nullptr ? rule.schema->Find(name) : nullptr;
    WriteKeyColumn(json, {name, field != nullptr ? field->type : FieldType::kNull});
  }
  json.EndArray();
  return {};
}

// The path from the table to the partition that has these values.
Result<std::string> PathOfPartition(Call& call, Json values) {
  SHEAF_ASSIGN(const store::Table table, store::GetTable(call.session, call.target.path));
  SHEAF_ASSIGN(const auto columns, table::PartitionColumns(call.session, call.target.path));
  if (values.size() > columns.size()) {
    return Invalid("it has {} values, and the table has {} partition columns", values.size(),
                   columns.size());
  }
  const store::KeyRule& rule = table.definition.key_rule();
  Path path(call.target.path);
  auto column = columns.begin();
  SHEAF_TRY(values.ForEachElement([&](Json json) -> Status {
    SHEAF_ASSIGN(const Value given, json.is_null() ? Value::Null() : call.decoder.KeyValue(json));
    const Field* const field = rule.schema != nullptr ? rule.schema->Find(*column) : nullptr;
    std::optional<Value> value;
    if (!given.is_null()) {
      const FieldType type = field != nullptr ? field->type : FieldTypeOf(given.type());
      SHEAF_ASSIGN(value, store::AsValueOf({*column, type}, given));
    }
    std::string name;
    AppendPartitionName(name, rule.layout, *column++, value);
    return path.AppendName(name);
  }));
  const std::string_view whole = path.view().text();
  return std::string(
      whole.substr(std::min(whole.size(), call.target.path.view().text().size() + 1)));
}

Status WriteDescription(Call& call) {
  const PathView path = call.target.path;
  SHEAF_ASSIGN(const auto partition, call.members.Array("Partition", limits::kPartitionColumns));
  SHEAF_ASSIGN(const store::TableDescription table, store::DescribeTable(call.session, path));
  SHEAF_ASSIGN(const store::Spelling spelling, table::SpellingOf(call.session, path));
  call.response.body.clear();
  JsonWriter json(call.response.body);
  SHEAF_TRY(WriteDefinition(call.session, path, json.BeginObject()));
  if (spelling != store::Spelling::kUnset) json.Member("Spelling", NameOf(spelling));
  if (partition) {
    Result<std::string> inside = PathOfPartition(call, *partition);
    if (!inside) return Within("Partition", std::move(inside.error()));
    json.Member("PartitionPath", *inside);
  }
  SHEAF_ASSIGN(const store::Table resolved, store::GetTable(call.session, path));
  WriteFeedSetting(json, resolved.definition.feed);
  SHEAF_TRY(WriteIndexes(call.session, path, json.Key("Indexes")));
  json.Member("TimeToLive", table.time_to_live.value_or(0));
  json.Key("Regions").BeginArray();
  for (const store::Region& region : table.regions) {
    json.BeginObject().Member("Start", region.start).Member("End", region.end);
    json.Member("Bytes", region.bytes);
    if (region.oversized) json.Member("Oversized", true);
    json.EndObject();
  }
  json.EndArray().EndObject();
  return {};
}

Result<store::Naming> NamingIn(const Members& members) {
  store::Naming naming;
  SHEAF_ASSIGN(naming.spelling, SpellingMember(members, store::Spelling::kUnset));
  SHEAF_ASSIGN(naming.partition_by, ColumnNames(members, "PartitionBy"));
  if (members.json().Find("PartitionBy")) naming.partitioning = store::Partitioning::kSet;
  return naming;
}

}  // namespace

Status CreateTable(Call& call) {
  const Members& members = call.members;
  SHEAF_TRY(members.Only({"Key", "SortingKey", "PartitionBy", "Schema"}));
  SHEAF_ASSIGN(const store::KeyColumn key, KeyColumnIn(members, "Key"));
  if (!key.exists())
    return Invalid(R"(Key is missing; send one like {{"name": "id", "type": "string"}})");
  SHEAF_ASSIGN(const store::KeyColumn sorting_key, KeyColumnIn(members, "SortingKey"));
  SHEAF_ASSIGN(const auto columns, members.Array("PartitionBy", limits::kPartitionColumns));
  std::vector<store::KeyColumn> partition_by;
  if (columns) {
    SHEAF_TRY(columns->ForEachElement([&](Json json) -> Status {
      Result<store::KeyColumn> column = KeyColumnOf(json);
      if (!column) return Within("PartitionBy", std::move(column.error()));
      partition_by.push_back(*std::move(column));
      return {};
    }));
  }
  std::optional<Schema> schema;
  if (members.json().Find("Schema")) {
    SHEAF_ASSIGN(schema, SchemaMember(members));
  }
  call.response.body = "{}";
  return table::CreateTable(call.session, call.target.path, key, sorting_key, partition_by, schema);
}

Status SetTable(Call& call) {
  const Members& members = call.members;
  SHEAF_TRY(members.Only(
      {"TimeToLive", "ClearTimeToLive", "PartitionBy", "Spelling", "Changes", "KeepChangesFor"}));
  SHEAF_ASSIGN(const auto seconds, members.Int("TimeToLive", 0, limits::kTimeToLiveSeconds));
  SHEAF_ASSIGN(const bool clears, members.Flag("ClearTimeToLive"));
  if (seconds && clears) return Invalid("give TimeToLive or ClearTimeToLive, not both");
  SHEAF_ASSIGN(const store::Naming naming, NamingIn(members));
  SHEAF_ASSIGN(const store::FeedUpdate feed, FeedUpdateIn(members));
  const PathView table = call.target.path;
  if (!feed.empty()) {
    SHEAF_TRY(call.session.RequireBlocking());
    SHEAF_TRY(store::CheckFeedUpdate(call.session, table, feed));
  }
  call.response.body = "{}";
  if (naming.partitioning != store::Partitioning::kUnset ||
      naming.spelling != store::Spelling::kUnset) {
    SHEAF_TRY(call.session.RequireBlocking());
    SHEAF_TRY(table::SetNaming(call.session, table, naming));
  }
  if (!feed.empty()) SHEAF_TRY(store::UpdateFeed(call.session, table, feed));
  if (!seconds && !clears) return store::MakeDirectory(call.session, table);
  return store::SetTimeToLive(call.session, table, seconds);
}

Status StageTable(Call& call) {
  const Members& members = call.members;
  SHEAF_TRY(members.Only({"Schema", "PartitionBy"}));
  table::NewRows rows;
  Schema schema;
  if (members.json().Find("Schema")) {
    SHEAF_ASSIGN(schema, SchemaMember(members));
    rows.schema = &schema;
  }
  if (members.json().Find("PartitionBy")) {
    SHEAF_ASSIGN(rows.partition_by, ColumnNames(members, "PartitionBy"));
  }
  SHEAF_ASSIGN(const Path staged, table::StageTable(call.session, call.target.path, rows));
  call.response.body = JsonObjectOf("Path", staged.view().inside());
  return {};
}

Status DescribeTable(Call& call) {
  SHEAF_TRY(call.members.Only({"Partition"}));
  SHEAF_TRY(call.session.RequireBlocking());
  return store::ReadPinned(call.session, call.target.path, [&] { return WriteDescription(call); });
}

Status ListTables(Call& call) {
  SHEAF_TRY(call.members.Only({"Limit", "Marker"}));
  SHEAF_ASSIGN(const auto limit, call.members.Int("Limit", 1, limits::kListingEntries));
  SHEAF_ASSIGN(const std::string_view marker, call.members.Text("Marker"));
  SHEAF_ASSIGN(const table::TableList list,
               table::ListTables(call.session, call.target.path, marker,
                                 limit.value_or(kDefaultListedTables)));
  JsonWriter json(call.response.body);
  json.BeginObject().Key("Tables").BeginArray();
  for (const Path& path : list.tables) {
    std::string entry;
    JsonWriter members(entry);
    members.BeginObject().Member("Path", path.view().inside());
    const Status described = WriteDefinition(call.session, path, members);
    if (!described && described.error().code == Code::kNotFound) continue;
    SHEAF_TRY(described);
    members.EndObject();
    json.Raw(entry);
  }
  json.EndArray();
  if (!list.next_marker.empty()) json.Member("NextMarker", list.next_marker);
  json.EndObject();
  return {};
}

}  // namespace sheaf::v3io
