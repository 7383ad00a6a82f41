#include <algorithm>
#include <set>

#include "api/dynamodb/operations.h"
#include "api/dynamodb/tables/definitions.h"
#include "api/dynamodb/tables/description.h"
#include "api/dynamodb/tables/names.h"
#include "base/text.h"
#include "expr/dynamodb/attribute_names.h"
#include "store/catalog/directories.h"
#include "store/catalog/pins.h"
#include "table/write/creation.h"

namespace sheaf::dynamodb {
namespace {

struct NewTable {
  store::KeyColumn key;
  store::KeyColumn sorting_key;
  store::TableAlteration settings{.properties = store::TableProperties()};
};

Status CheckLocalIndex(const NewTable& table, const NewIndex& index) {
  if (table.sorting_key.exists() && index.partition_key == table.key.name &&
      index.definition.sorting_key.front() != table.sorting_key.name) {
    return {};
  }
  return Invalid(
      "One or more parameter values were invalid: the local index {} needs a table with a RANGE "
      "key, "
      "and has that table's HASH key and another RANGE key",
      Quote(index.definition.name));
}

Status AddIndexes(std::span<const NewIndex> indexes, std::span<const store::KeyColumn> definitions,
                  bool is_provisioned, NewTable& table) {
  store::TableProperties& properties = *table.settings.properties;
  std::vector<store::IndexDef>& added = table.settings.new_indexes;
  for (const NewIndex& index : indexes) {
    const store::IndexDef& definition = index.definition;
    if (std::ranges::count(added, definition.name, &store::IndexDef::name) != 0) {
      return Invalid("One or more parameter values were invalid: Duplicate index name: {}",
                     definition.name);
    }
    if (definition.is_local()) SHEAF_TRY(CheckLocalIndex(table, index));
    SHEAF_TRY(index.throughput.StoreIn(properties, definition.name, is_provisioned));
    if (is_provisioned && !definition.is_local()) {
      SHEAF_TRY(RequireProvisioned(properties, definition.name));
    }
    for (const std::string& name : KeyColumnsOf(definition)) {
      SHEAF_ASSIGN(store::KeyColumn column, DefinitionOf(definitions, name));
      if (column == table.key || column == table.sorting_key) continue;
      if (!DefinitionOf(properties.index_columns, name))
        properties.index_columns.push_back(std::move(column));
    }
    added.push_back(definition);
  }
  return CheckProjectedCount(added);
}

Result<NewTable> NewTableIn(const Input& input) {
  const auto definitions = AttributeDefinitionsIn(input.Require("AttributeDefinitions"));
  const KeyNames names = KeyNamesIn(input, 1);
  std::vector<NewIndex> indexes;
  for (const Input& index : input.Objects("LocalSecondaryIndexes", {1, limit::kLocalIndexes})) {
    indexes.push_back(NewIndexIn(index, /*is_local=*/true));
  }
  for (const Input& index : input.Objects("GlobalSecondaryIndexes", {1, limit::kGlobalIndexes})) {
    indexes.push_back(NewIndexIn(index, /*is_local=*/false));
  }
  const TableOptions options(input);
  const Tags tags = TagsIn(input);
  SHEAF_TRY(input.faults().Check());

  NewTable table;
  SHEAF_ASSIGN(table.key, DefinitionOf(definitions, names.partition.front()));
  if (!names.sort.empty()) {
    SHEAF_ASSIGN(table.sorting_key, DefinitionOf(definitions, names.sort.front()));
  }
  store::TableProperties& properties = *table.settings.properties;
  const bool is_provisioned = options.is_provisioned.value_or(true);
  SHEAF_TRY(options.throughput.StoreIn(properties, "", is_provisioned));
  if (is_provisioned) SHEAF_TRY(RequireProvisioned(properties, ""));
  SHEAF_TRY(AddIndexes(indexes, definitions, is_provisioned, table));
  if (definitions.size() != 1 + names.sort.size() + properties.index_columns.size()) {
    return Invalid(
        "One or more parameter values were invalid: Some AttributeDefinitions are not used; define "
        "only the keys of the table and of its indexes");
  }
  options.StoreIn(properties);
  SHEAF_TRY(AddTags(properties, tags));
  if (options.has_stream.value_or(false)) table.settings.new_feed = options.stream;
  return table;
}

}  // namespace

Status CreateTable(Call& call) {
  const Path path = TablePathIn(call, call.input);
  SHEAF_ASSIGN(const NewTable table, NewTableIn(call.input));
  SHEAF_TRY(call.session.RequireBlocking());
  const Status created = table::CreateTable(call.session, path, table.key, table.sorting_key, {},
                                            std::nullopt, table.settings);
  if (!created && created.error().code == Code::kNotEmpty) {
    return Fail(Code::kNotEmpty, "Table already exists: {}", path.view().name());
  }
  SHEAF_TRY(created);
  return ReplyWithChangedTable(call, path);
}

Status DescribeTable(Call& call) {
  const Path path = TablePathIn(call, call.input);
  SHEAF_TRY(call.faults().Check());
  SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_ASSIGN(const std::string description, DescriptionOf(call, path));
  JsonWriter(call.reply).BeginObject().Key("Table").Raw(description).EndObject();
  return {};
}

Status DeleteTable(Call& call) {
  const Path path = TablePathIn(call, call.input);
  SHEAF_TRY(call.faults().Check());
  SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_ASSIGN(const store::Table table, OpenTable(call, path));
  store::Pins pins(call.session);
  pins.Add(path, table.id);
  // A table with a damaged row can still be deleted.
  Result<std::string> description = DescriptionOf(call, path, "DELETING");
  if (!description && description.error().code == Code::kStorage) {
    description = JsonObjectOf("TableName", path.view().name());
  }
  SHEAF_TRY(description);
  SHEAF_TRY(store::DropDirectory(call.session, path));
  JsonWriter(call.reply).BeginObject().Key("TableDescription").Raw(*description).EndObject();
  return {};
}

Status ListTables(Call& call) {
  const std::string_view after = ResourceNameIn(call.input, "ExclusiveStartTableName").value_or("");
  const std::size_t most =
      call.input.Int("Limit", 1, limit::kListedNames).value_or(limit::kListedNames);
  SHEAF_TRY(call.faults().Check());
  std::set<std::string> names;
  bool has_more = false;
  SHEAF_TRY(ForEachTable(call, [&](std::string_view name, const store::TableDef&) {
    if (name > after) names.emplace(name);
    if (names.size() <= most) return;
    names.erase(std::prev(names.end()));
    has_more = true;
  }));
  JsonWriter json(call.reply);
  json.BeginObject().ArrayMember("TableNames", names);
  if (has_more) json.Member("LastEvaluatedTableName", *names.rbegin());
  json.EndObject();
  return {};
}

}  // namespace sheaf::dynamodb
