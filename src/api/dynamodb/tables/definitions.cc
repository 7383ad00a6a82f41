#include "api/dynamodb/tables/definitions.h"

#include <algorithm>

#include "api/dynamodb/tables/keys.h"
#include "api/dynamodb/tables/names.h"
#include "base/text.h"
#include "expr/dynamodb/attribute_names.h"

namespace sheaf::dynamodb {
namespace {

constexpr Length kKeyNameLength{1, limit::kKeyNameSize};
// Far more than a table can use, and few enough to compare each with all.
constexpr std::size_t kMostDefinitions = 1000;

void ReadProjection(const Input& projection, store::IndexDef& index) {
  enum Type : std::uint8_t { kAll, kKeysOnly, kInclude };
  const auto type = projection.Choice<Type>("ProjectionType", {"ALL", "KEYS_ONLY", "INCLUDE"});
  for (const std::string_view name :
       projection.Texts("NonKeyAttributes", {1, limit::kProjectedPerIndex}, kKeyNameLength)) {
    index.include.push_back(StoredKeyName(projection, name));
  }
  index.includes_all = type == kAll;
  if (!type || (type == kInclude) == index.include.empty()) {
    projection.faults().Note(Invalid(
        "One or more parameter values were invalid: the index {} needs a ProjectionType, with "
        "NonKeyAttributes if that is INCLUDE and only then",
        Quote(index.name)));
  }
}

}  // namespace

std::string StoredKeyName(const Input& input, std::string_view given) {
  BlobStore blobs;
  const AttributeName name = input.faults().Take(AttributeName::Of(given, blobs));
  if (name.is_boxed) {
    input.faults().Note(
        Invalid("the name {} is too long here: it may have {} bytes, of which ',', '*' and control "
                "characters take three each",
                Quote(given), limit::kKeyNameSize));
  }
  return std::string(name.stored);
}

std::vector<store::KeyColumn> AttributeDefinitionsIn(const Input& input) {
  std::vector<store::KeyColumn> columns;
  for (const Input& entry : input.Objects("AttributeDefinitions", {0, kMostDefinitions})) {
    const std::string_view given = entry.RequiredText("AttributeName", kKeyNameLength);
    const auto type =
        entry.Require("AttributeType").Choice<DataType>("AttributeType", {"S", "N", "B"});
    std::string name = StoredKeyName(entry, given);
    if (DefinitionOf(columns, name)) {
      input.faults().Note(Invalid("AttributeDefinitions has a duplicate: {}", Quote(given)));
    }
    columns.push_back({std::move(name), FieldTypeFor(type.value_or(DataType::kS))});
  }
  return columns;
}

Result<store::KeyColumn> DefinitionOf(std::span<const store::KeyColumn> definitions,
                                      std::string_view name) {
  const auto found = std::ranges::find(definitions, name, &store::KeyColumn::name);
  if (found != definitions.end()) return *found;
  return Invalid(
      "One or more parameter values were invalid: the key attribute {} is not defined in "
      "AttributeDefinitions",
      Quote(GivenName(name)));
}

KeyNames KeyNamesIn(const Input& input, std::size_t most) {
  KeyNames names;
  bool is_ordered = true;
  for (const Input& element : input.Require("KeySchema").Objects("KeySchema", {1, 2 * most})) {
    const std::string_view given = element.RequiredText("AttributeName", kKeyNameLength);
    const bool is_sort =
        element.Require("KeyType").Choice<bool>("KeyType", {"HASH", "RANGE"}).value_or(false);
    std::string name = StoredKeyName(element, given);
    if (std::ranges::count(names.partition, name) + std::ranges::count(names.sort, name) != 0) {
      input.faults().Note(
          Invalid("Invalid KeySchema: it has the attribute {} twice", Quote(given)));
    }
    is_ordered &= is_sort || names.sort.empty();
    (is_sort ? names.sort : names.partition).push_back(std::move(name));
  }
  if (!is_ordered || names.partition.empty() || names.partition.size() > most ||
      names.sort.size() > most) {
    input.faults().Note(
        Invalid("Invalid KeySchema: it starts with {0} of the KeyType HASH, and may go on with {0} "
                "of RANGE",
                most == 1 ? "one attribute" : fmt::format("up to {} attributes", most)));
  }
  return names;
}

NewIndex NewIndexIn(const Input& input, bool is_local) {
  NewIndex index;
  store::IndexDef& definition = index.definition;
  definition.name = ResourceNameIn(input.Require("IndexName"), "IndexName").value_or("");
  KeyNames names = KeyNamesIn(input, is_local ? 1 : limit::kKeyAttributes);
  definition.sorting_key = std::move(names.sort);
  definition.skips_long_keys = true;
  if (const auto projection = input.Require("Projection").Object("Projection")) {
    ReadProjection(*projection, definition);
  }
  if (!is_local) {
    definition.key = std::move(names.partition);
    index.throughput = Throughput(input);
  } else if (definition.sorting_key.empty() || names.partition.empty()) {
    input.faults().Note(Invalid("the local index {} needs a RANGE key", Quote(definition.name)));
  } else {
    index.partition_key = std::move(names.partition.front());
  }
  input.faults().Note(store::CheckIndexDef(definition));
  return index;
}

std::vector<std::string> KeyColumnsOf(const store::IndexDef& index) {
  std::vector<std::string> names = index.key;
  names.insert(names.end(), index.sorting_key.begin(), index.sorting_key.end());
  return names;
}

Status CheckProjectedCount(std::span<const store::IndexDef> indexes) {
  std::size_t count = 0;
  for (const store::IndexDef& index : indexes) count += index.include.size();
  if (count <= limit::kProjectedPerTable) return {};
  return Invalid("the indexes have {} NonKeyAttributes in all and the limit is {}; project ALL",
                 count, limit::kProjectedPerTable);
}

}  // namespace sheaf::dynamodb
