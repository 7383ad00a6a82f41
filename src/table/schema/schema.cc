#include "table/schema/schema.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"

namespace sheaf::table {
namespace {

// In the order of FieldType.
constexpr std::string_view kTypeNames[] = {"long",    "double",    "string",
                                           "boolean", "timestamp", "null"};

std::string_view TypeText(const Field& field) {
  return field.unknown_type.empty() ? NameOf(field.type) : field.unknown_type;
}

void KeepMember(std::string& kept, std::string_view name, Json value) {
  kept.push_back(',');
  AppendJsonString(kept, name);
  kept.append(":").append(value.Text());
}

Status ReadText(std::string_view name, Json value, std::string& text) {
  if (!value.is_null() && !value.AsString()) return Invalid("{} must be a string", Quote(name));
  text = value.AsString().value_or("");
  return {};
}

Result<Field> ParseField(Json json) {
  // Old writers leave `nullable` out when it is false.
  Field field{.nullable = false};
  SHEAF_TRY(json.ForEachMember([&](std::string_view name, Json value) -> Status {
    if (name == "name") return ReadText(name, value, field.name);
    if (name == "type") return ReadText(name, value, field.unknown_type);
    if (name == "nullable") {
      field.nullable = value.AsBool().value_or(false);
    } else {
      KeepMember(field.unknown_members, name, value);
    }
    return {};
  }));
  if (field.name.empty()) {
    return Invalid(R"(each field needs a name, as in {{"name": "km", "type": "double"}})");
  }
  const auto* const known = std::ranges::find(kTypeNames, field.unknown_type);
  if (known != std::end(kTypeNames)) {
    field.type = static_cast<FieldType>(known - kTypeNames);
    field.unknown_type.clear();
  }
  return field;
}

Status MergeKey(std::string_view what, bool may_change, std::string& stored,
                const std::string& incoming) {
  if (incoming.empty() || incoming == stored) return {};
  if (!may_change) {
    return Invalid("changing {} is not allowed, old: {}, new:{}", what, stored, incoming);
  }
  stored = incoming;
  return {};
}

}  // namespace

std::string_view NameOf(FieldType type) { return kTypeNames[static_cast<std::size_t>(type)]; }

FieldType FieldTypeOf(Value::Type type) {
  switch (type) {
    case Value::Type::kInt: return FieldType::kLong;
    case Value::Type::kDouble: return FieldType::kDouble;
    case Value::Type::kBool: return FieldType::kBoolean;
    case Value::Type::kString: return FieldType::kString;
    case Value::Type::kTimestamp: return FieldType::kTimestamp;
    case Value::Type::kBlob: break;
  }
  return FieldType::kNull;
}

const Field* Schema::Find(std::string_view name) const {
  const auto found = std::ranges::find(fields, name, &Field::name);
  return found == fields.end() ? nullptr : &*found;
}

Result<std::vector<Field>> ParseFields(Json json) {
  if (!json.is_null() && !json.is_array()) return Invalid("'fields' must be an array");
  if (json.size() > limits::kAttributesPerItem) {
    return Invalid("there are {} fields and the limit is {}", json.size(),
                   limits::kAttributesPerItem);
  }
  std::vector<Field> fields;
  std::unordered_set<std::string> names;
  SHEAF_TRY(json.ForEachElement([&](Json element) -> Status {
    SHEAF_ASSIGN(Field field, ParseField(element));
    if (!names.insert(field.name).second) {
      return Invalid("two fields are named {}; remove one", Quote(field.name));
    }
    fields.push_back(std::move(field));
    return {};
  }));
  return fields;
}

Result<Schema> ParseSchema(Json json) {
  if (!json.is_object()) return Invalid("a schema is a JSON object with 'fields' and 'key'");
  Schema schema;
  SHEAF_TRY(json.ForEachMember([&](std::string_view name, Json value) -> Status {
    if (name == "key") return ReadText(name, value, schema.key);
    if (name == "sortingKey") return ReadText(name, value, schema.sorting_key);
    if (name == "fields") {
      SHEAF_ASSIGN(schema.fields, ParseFields(value));
    } else if (name == "hashingBucketNum") {
      const std::int64_t buckets = value.is_null() ? 0 : value.AsInt().value_or(-1);
      if (buckets < 0 || buckets > limits::kBuckets) {
        return Invalid("'hashingBucketNum' must be a whole number from 0 to {}", limits::kBuckets);
      }
      schema.buckets = buckets;
    } else {
      KeepMember(schema.unknown_members, name, value);
    }
    return {};
  }));
  return schema;
}

void AppendSchema(std::string& out, const Schema& schema) {
  JsonWriter json(out);
  json.BeginObject().Key("fields").BeginArray();
  for (const Field& field : schema.fields) {
    json.BeginObject().Member("name", field.name).Member("type", TypeText(field));
    json.Member("nullable", field.nullable);
    out.append(field.unknown_members);
    json.EndObject();
  }
  json.EndArray().Member("key", schema.key);
  if (!schema.sorting_key.empty()) json.Member("sortingKey", schema.sorting_key);
  json.Member("hashingBucketNum", schema.buckets);
  out.append(schema.unknown_members);
  json.EndObject();
}

Result<Schema> Merged(Schema stored, const Schema& incoming) {
  const bool is_new = stored.fields.empty();
  SHEAF_TRY(MergeKey("primary key", is_new, stored.key, incoming.key));
  SHEAF_TRY(MergeKey("sorting key", is_new, stored.sorting_key, incoming.sorting_key));
  if (incoming.buckets != 0 && incoming.buckets != stored.buckets) {
    if (!is_new) {
      return Invalid("changing the number of buckets is not allowed, old: {}, new:{}",
                     stored.buckets, incoming.buckets);
    }
    stored.buckets = incoming.buckets;
  }

  std::unordered_map<std::string, std::size_t> places;
  for (const Field& field : stored.fields) places.emplace(field.name, places.size());
  for (const Field& field : incoming.fields) {
    if (field.type == FieldType::kNull) continue;
    const auto [place, added] = places.emplace(field.name, stored.fields.size());
    if (added) stored.fields.push_back(field);
    Field& old = stored.fields[place->second];
    const auto is_number = [](FieldType type) {
      return type == FieldType::kLong || type == FieldType::kDouble;
    };
    if (old.type == field.type) continue;
    if (!is_number(old.type) || !is_number(field.type)) {
      return Invalid("schema change for column {} from type {} to {} is not allowed", field.name,
                     TypeText(old), TypeText(field));
    }
    // The keys 1 and 1.0 name different items, so a row would be stored twice.
    if (field.name == stored.key || field.name == stored.sorting_key) {
      return Invalid(
          "give the key its stored type: schema change for column {} from type {} to {} is not "
          "allowed",
          field.name, TypeText(old), TypeText(field));
    }
    old.type = FieldType::kDouble;
  }
  if (stored.fields.size() > limits::kAttributesPerItem) {
    return Invalid("the table would have {} columns and the limit is {}", stored.fields.size(),
                   limits::kAttributesPerItem);
  }
  return stored;
}

}  // namespace sheaf::table
