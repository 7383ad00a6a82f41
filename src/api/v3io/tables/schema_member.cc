#include "api/v3io/tables/schema_member.h"

#include "base/limits.h"
#include "base/text.h"
#include "model/names.h"

namespace sheaf::v3io {
namespace {

using serve::Members;

Result<Schema> ParseStrictly(Json json) {
  SHEAF_ASSIGN(const Members members, Members::Of(json, "it"));
  // A misspelt sortingKey would give different rows one name.
  SHEAF_TRY(members.Only({"fields", "key", "sortingKey", "hashingBucketNum"}));
  SHEAF_ASSIGN(Schema schema, ParseSchema(json));

  std::size_t index = 0;
  SHEAF_ASSIGN(const Json fields, members.RequiredArray("fields", limits::kAttributesPerItem));
  SHEAF_TRY(fields.ForEachElement([&](Json element) -> Status {
    Field& field = schema.fields[index++];
    SHEAF_TRY(CheckWritableAttribute(field.name));
    if (!field.unknown_type.empty() || !element.Find("type")) {
      return UnknownFieldType(field.name, field.unknown_type);
    }
    if (!element.Find("nullable")) {
      field.nullable = field.name != schema.key && field.name != schema.sorting_key;
    }
    return {};
  }));

  for (const std::string& key : {schema.key, schema.sorting_key}) {
    if (key.empty()) continue;
    const Field* const field = schema.Find(key);
    if (field == nullptr) return Invalid("the key {} is not among the fields; add it", Quote(key));
    if (IsArray(field->type) || field->type == FieldType::kJson) {
      return Invalid("the key {} has the type {}, which cannot name items; choose another field",
                     Quote(key), NameOf(field->type));
    }
  }
  if (schema.key.empty()) return Invalid("'key' is missing; say which field names the items");
  if (schema.key == schema.sorting_key) {
    return Invalid("{} is both the key and the sorting key; choose two fields", Quote(schema.key));
  }
  if (schema.buckets != 0 && schema.sorting_key.empty()) {
    return Invalid("'hashingBucketNum' needs a 'sortingKey'; add one, or make it 0");
  }
  return schema;
}

}  // namespace

Result<Schema> SchemaMember(const Members& members) {
  SHEAF_ASSIGN(const std::optional<Json> json, members.Object("Schema"));
  if (!json) return Invalid("Schema is missing; send an object with 'fields' and 'key'");
  Result<Schema> schema = ParseStrictly(*json);
  if (!schema) return Within("Schema", std::move(schema.error()));
  return schema;
}

Result<std::vector<std::string>> ColumnNames(const Members& members, std::string_view name) {
  SHEAF_ASSIGN(const auto array, members.Array(name, limits::kAttributesPerItem));
  std::vector<std::string> names;
  if (!array) return names;
  SHEAF_TRY(array->ForEachElement([&](Json element) -> Status {
    if (!element.AsString()) return Invalid("{} must hold the names of columns, as strings", name);
    names.emplace_back(*element.AsString());
    return {};
  }));
  return names;
}

Result<store::Spelling> SpellingMember(const Members& members, store::Spelling if_absent) {
  using enum store::Spelling;
  SHEAF_ASSIGN(const auto text, members.OptionalText("Spelling"));
  if (!text) return if_absent;
  for (const store::Spelling spelling : {kFrames, kPython, kPythonUtc}) {
    if (text == NameOf(spelling)) return spelling;
  }
  return Invalid("Spelling is {}; use one of: frames python python-utc", Quote(*text));
}

}  // namespace sheaf::v3io
