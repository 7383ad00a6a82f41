#include "api/dynamodb/tables/description.h"

#include <absl/time/time.h>

#include <algorithm>
#include <map>

#include "api/dynamodb/reads/page.h"
#include "api/dynamodb/tables/item_counts.h"
#include "api/dynamodb/tables/names.h"
#include "api/dynamodb/tables/settings.h"
#include "base/hash.h"
#include "store/catalog/directories.h"
#include "store/changes/feed_periods.h"

namespace sheaf::dynamodb {
namespace {

constexpr Nanos kNanosPerMilli = 1'000'000;

// An index of another API may have an attribute of no known type, which is then called a string.
void WriteAttributeDefinitions(JsonWriter& json, std::span<const KeySchema> schemas) {
  std::map<std::string, DataType> types;
  for (const KeySchema& schema : schemas) {
    for (const KeyAttribute& key : schema.attributes()) {
      types.emplace(GivenName(key.name), DataTypeOf(key.type).value_or(DataType::kS));
    }
  }
  json.Key("AttributeDefinitions").BeginArray();
  for (const auto& [name, type] : types) {
    json.BeginObject()
        .Member("AttributeName", name)
        .Member("AttributeType", CodeOf(type))
        .EndObject();
  }
  json.EndArray();
}

void WriteIndex(JsonWriter& json, const KeySchema& schema, const store::TableProperties& properties,
                std::string_view table_arn, const ItemCount& count) {
  const store::IndexDef& index = *schema.index();
  json.BeginObject().Member("IndexName", index.name);
  WriteKeySchema(json, schema);
  WriteProjection(json, index);
  json.Member("IndexSizeBytes", count.size).Member("ItemCount", count.items);
  json.Member("IndexArn", fmt::format("{}/index/{}", table_arn, index.name));
  if (schema.is_global()) {
    const bool is_building = index.state == store::IndexDef::State::kBuilding;
    json.Member("IndexStatus", is_building ? "CREATING" : "ACTIVE");
    if (is_building) json.Member("Backfilling", true);
    WriteThroughput(json, properties, index.name);
  }
  json.EndObject();
}

void WriteStream(JsonWriter& json, const Call& call, const store::Table& table) {
  if (const std::optional<store::FeedDef>& feed = table.definition.feed) {
    json.Key("StreamSpecification").BeginObject().Member("StreamEnabled", true);
    json.Member("StreamViewType", StreamViewTypeOf(feed->images)).EndObject();
  }
  const auto periods = store::FeedPeriodsOf(table.definition, call.session.store().Now());
  if (periods.empty()) return;
  json.Member("LatestStreamLabel", StreamLabelOf(periods.back().began));
  json.Member("LatestStreamArn", StreamArn(call, table.path.name(), periods.back().began));
}

void WriteSettings(JsonWriter& json, const store::TableProperties& properties) {
  WriteThroughput(json, properties, "");
  json.Key("BillingModeSummary").BeginObject();
  json.Member("BillingMode", IsProvisioned(properties) ? "PROVISIONED" : "PAY_PER_REQUEST")
      .EndObject();
  if (const std::string_view name = TableClassOf(properties); !name.empty()) {
    json.Key("TableClassSummary").BeginObject().Member("TableClass", name).EndObject();
  }
  json.Member("DeletionProtectionEnabled", properties.is_protected);
}

}  // namespace

// In the form of a UUID. No id of a directory is used twice.
std::string TableIdOf(std::uint64_t id) {
  const std::uint64_t mixed = Hash(std::to_string(id));
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", mixed >> 32, mixed >> 16 & 0xFFFF,
                     mixed & 0xFFFF, id >> 48, id & 0xFFFF'FFFF'FFFF);
}

void WriteProjection(JsonWriter& json, const store::IndexDef& index) {
  json.Key("Projection").BeginObject();
  if (index.include.empty()) {
    json.Member("ProjectionType", index.includes_all ? "ALL" : "KEYS_ONLY");
  } else {
    json.Member("ProjectionType", "INCLUDE").Key("NonKeyAttributes").BeginArray();
    for (const std::string& name : index.include) json.Value(GivenName(name));
    json.EndArray();
  }
  json.EndObject();
}

void WriteKeySchema(JsonWriter& json, const KeySchema& schema) {
  json.Key("KeySchema").BeginArray();
  for (const KeyAttribute& key : schema.attributes()) {
    json.BeginObject().Member("AttributeName", GivenName(key.name));
    json.Member("KeyType", key.is_partition_key ? "HASH" : "RANGE").EndObject();
  }
  json.EndArray();
}

void WriteTime(JsonWriter& json, std::string_view name, Nanos time) {
  json.Key(name).Raw(fmt::format("{}.{:03}", time / kNanosPerSecond,
                                 std::abs(time % kNanosPerSecond / kNanosPerMilli)));
}

std::string StreamLabelOf(Nanos began) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E3S", absl::FromUnixNanos(began), absl::UTCTimeZone());
}

std::string StreamArn(const Call& call, std::string_view table, Nanos began) {
  return fmt::format("{}/stream/{}", TableArn(call, table), StreamLabelOf(began));
}

Result<std::string> DescriptionOf(Call& call, PathView path, std::string_view status) {
  SHEAF_ASSIGN(const store::Table table, OpenTable(call, path));
  SHEAF_ASSIGN(const store::Directory directory, store::GetDirectory(call.session, path));
  SHEAF_ASSIGN(TableCounts counts, call.counts.Of(call.session, table));
  std::vector<KeySchema> schemas = {KeySchema(table.definition)};
  for (const store::IndexDef& index : table.definition.all_indexes()) {
    if (!index.is_kept()) continue;
    SHEAF_TRY(InferKeyTypes(call, table, schemas.emplace_back(table.definition, &index)));
  }
  const store::TableProperties properties = PropertiesOf(table.definition);
  const std::string arn = TableArn(call, path.name());

  std::string text;
  JsonWriter json(text);
  json.BeginObject().Member("TableName", path.name()).Member("TableStatus", status);
  json.Member("TableArn", arn).Member("TableId", TableIdOf(table.id));
  WriteTime(json, "CreationDateTime", directory.ctime);
  WriteKeySchema(json, schemas.front());
  WriteAttributeDefinitions(json, schemas);
  json.Member("TableSizeBytes", counts[0].size).Member("ItemCount", counts[0].items);
  WriteSettings(json, properties);
  for (const bool is_global : {false, true}) {
    const std::span<const KeySchema> indexes = std::span(schemas).subspan(1);
    if (std::ranges::count(indexes, is_global, &KeySchema::is_global) == 0) continue;
    json.Key(is_global ? "GlobalSecondaryIndexes" : "LocalSecondaryIndexes").BeginArray();
    for (const KeySchema& index : indexes) {
      if (index.is_global() != is_global) continue;
      WriteIndex(json, index, properties, arn, counts[index.index()->id]);
    }
    json.EndArray();
  }
  WriteStream(json, call, table);
  json.EndObject();
  return text;
}

Status ReplyWithChangedTable(Call& call, PathView path) {
  const Result<std::string> description = DescriptionOf(call, path);
  if (!description) {
    return Fail(Code::kOutcomeUnknown, "the table was changed, and then could not be described: {}",
                MessageOf(description.error()));
  }
  JsonWriter(call.reply).BeginObject().Key("TableDescription").Raw(*description).EndObject();
  return {};
}

}  // namespace sheaf::dynamodb
