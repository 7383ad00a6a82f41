#include "api/v3io/tables/index_functions.h"

#include "api/v3io/functions.h"
#include "api/v3io/tables/schema_member.h"
#include "store/index/indexes.h"

namespace sheaf::v3io {
namespace {

void WriteIndex(JsonWriter& json, const store::IndexDescription& description) {
  constexpr std::string_view kStates[] = {"building", "ready", "failed"};
  const store::IndexDef& index = description.definition;
  json.BeginObject()
      .Member("Name", index.name)
      .ArrayMember("Key", index.key)
      .ArrayMember("SortingKey", index.sorting_key);
  if (index.includes_all) {
    json.Member("Include", "*");
  } else {
    json.ArrayMember("Include", index.include);
  }
  json.Member("Unique", index.is_unique)
      .Member("State", kStates[static_cast<std::size_t>(index.state)]);
  if (index.state == store::IndexDef::State::kBuilding) {
    json.Member("RowsDone", description.rows_done).Member("PercentDone", description.percent_done);
  }
  if (!index.is_kept()) json.Member("Cause", index.cause);
  json.EndObject();
}

Result<store::IndexDef> IndexIn(const Members& members) {
  SHEAF_TRY(members.Only({"Name", "Key", "SortingKey", "Include", "Unique"}));
  store::IndexDef index;
  SHEAF_ASSIGN(index.name, members.RequiredText("Name"));
  SHEAF_ASSIGN(index.key, ColumnNames(members, "Key"));
  SHEAF_ASSIGN(index.sorting_key, ColumnNames(members, "SortingKey"));
  SHEAF_ASSIGN(index.is_unique, members.Flag("Unique"));
  const std::optional<Json> include = members.json().Find("Include");
  if (include && include->AsString()) {
    if (include->AsString() != "*")
      return Invalid(R"(Include must be a list of columns, or "*" for all)");
    index.includes_all = true;
  } else {
    SHEAF_ASSIGN(index.include, ColumnNames(members, "Include"));
    index.includes_all = index.include == std::vector<std::string>{"*"};
    if (index.includes_all) index.include.clear();
  }
  return index;
}

}  // namespace

Status WriteIndexes(store::Session& session, PathView table, JsonWriter& json) {
  SHEAF_ASSIGN(const auto indexes, store::DescribeIndexes(session, table));
  json.BeginArray();
  for (const store::IndexDescription& index : indexes) WriteIndex(json, index);
  json.EndArray();
  return {};
}

Status CreateIndex(Call& call) {
  SHEAF_ASSIGN(const store::IndexDef index, IndexIn(call.members));
  SHEAF_TRY(store::CreateIndex(call.session, call.target.path, index));
  // The index was created, whatever has become of it since.
  store::IndexDescription created{index};
  for (store::IndexDescription& found : store::DescribeIndexes(call.session, call.target.path)
                                            .value_or(std::vector<store::IndexDescription>())) {
    if (found.definition.name == index.name) created = std::move(found);
  }
  JsonWriter json(call.response.body);
  WriteIndex(json, created);
  return {};
}

Status DropIndex(Call& call) {
  SHEAF_TRY(call.members.Only({"Name"}));
  SHEAF_ASSIGN(const std::string_view name, call.members.RequiredText("Name"));
  call.response.body = "{}";
  return store::DropIndex(call.session, call.target.path, name);
}

}  // namespace sheaf::v3io
