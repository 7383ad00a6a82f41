#include "model/schema.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"

namespace sheaf {
namespace {

// In the order of FieldType.
constexpr std::string_view kTypeNames[] = {"long",    "double", "string", "boolean", "timestamp",
                                           "decimal", "date",   "binary", "long[]",  "double[]",
                                           "float[]", "json",   "null"};
static_assert(std::size(kTypeNames) == static_cast<std::size_t>(FieldType::kNull) + 1);

constexpr std::string_view kRefinedType = "sheafType";

// The type in which V3IO's clients get the column's values. They have none for blobs.
FieldType V3ioTypeOf(FieldType type) {
  using enum FieldType;
  if (type == kDecimal) return kDouble;
  if (type == kDate || type == kFloatArray || type == kJson) return kString;
  return type == kBinary || IsArray(type) ? kNull : type;
}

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

bool IsScale(Json value) {
  const std::int64_t scale = value.AsInt().value_or(-1);
  return scale >= 0 && scale <= kLargestScale;
}

Result<Field> ParseField(Json json) {
  // Old writers leave `nullable` out when it is false.
  Field field{.nullable = false};
  std::optional<FieldType> refined;
  std::optional<Json> scale;
  SHEAF_TRY(json.ForEachMember([&](std::string_view name, Json value) -> Status {
    if (name == "name") return ReadText(name, value, field.name);
    if (name == "type") return ReadText(name, value, field.unknown_type);
    if (name == "nullable") {
      field.nullable = value.AsBool().value_or(false);
    } else if (name == kRefinedType) {
      refined = FindFieldType(value.AsString().value_or(""));
    } else if (name == "scale") {
      if (!value.is_null()) scale = value;
    } else {
      KeepMember(field.unknown_members, name, value);
    }
    return {};
  }));
  if (field.name.empty()) {
    return Invalid(R"(each field needs a name, as in {{"name": "km", "type": "double"}})");
  }
  // A writer that changes `type` may leave behind a refinement that it does not understand.
  std::optional<FieldType> type = FindFieldType(field.unknown_type);
  if (refined && V3ioTypeOf(*refined) == type) type = refined;
  if (type == FieldType::kDecimal && scale && IsScale(*scale)) {
    field.scale = static_cast<int>(*scale->AsInt());
  } else if (scale) {
    KeepMember(field.unknown_members, "scale", *scale);
    // It is some other program's kind of decimal.
    if (type == FieldType::kDecimal) return field;
  }
  if (type) {
    field.type = *type;
    field.unknown_type.clear();
  }
  return field;
}

void AppendSchemaIn(bool v3io_types, std::string& out, const Schema& schema) {
  JsonWriter json(out);
  json.BeginObject().Key("fields").BeginArray();
  for (const Field& field : schema.fields) {
    const bool is_refined = v3io_types && V3ioTypeOf(field.type) != field.type;
    json.BeginObject().Member("name", field.name);
    json.Member("type", is_refined ? NameOf(V3ioTypeOf(field.type)) : TypeText(field));
    json.Member("nullable", field.nullable);
    if (is_refined) json.Member(kRefinedType, NameOf(field.type));
    if (field.scale) json.Member("scale", *field.scale);
    out.append(field.unknown_members);
    json.EndObject();
  }
  json.EndArray().Member("key", schema.key);
  if (!schema.sorting_key.empty()) json.Member("sortingKey", schema.sorting_key);
  json.Member("hashingBucketNum", schema.buckets);
  out.append(schema.unknown_members);
  json.EndObject();
}

// The type of a column once values of the type `incoming` arrive. Nullopt if they may not.
std::optional<FieldType> MergedType(const Field& column, FieldType incoming) {
  using enum FieldType;
  const FieldType stored = column.type;
  const auto is_text = [](FieldType type) { return type == kString || type == kDate; };
  if (stored == incoming || stored == kJson || (is_text(stored) && is_text(incoming)))
    return stored;
  if (IsNumber(stored) && IsNumber(incoming)) return stored == kLong ? incoming : stored;
  if (IsArray(stored) && IsArray(incoming)) return stored == kLongArray ? kDoubleArray : stored;
  if (IsArray(stored) && incoming == kJson) return stored;
  // This is what remains of a column of blobs once one of V3IO's clients has rewritten the file.
  if (column.unknown_type.empty() && stored == kNull && V3ioTypeOf(incoming) == kNull) {
    return incoming;
  }
  return std::nullopt;
}

Status MergeField(Field& stored, const Field& incoming, bool is_key) {
  const std::optional<FieldType> type = MergedType(stored, incoming.type);
  // The keys 1 and 1.0 name different items, so a row would be stored twice.
  const bool changes_key =
      is_key && type &&
      (type != stored.type || (type == FieldType::kDouble && incoming.type == FieldType::kLong));
  if (!type || changes_key) {
    return Invalid("{}schema change for column {} from type {} to {} is not allowed",
                   changes_key ? "give the key its stored type: " : "", stored.name,
                   TypeText(stored), TypeText(incoming));
  }
  stored.type = *type;
  if (type == FieldType::kDecimal) stored.scale = std::max(stored.scale, incoming.scale);
  return {};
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

std::optional<FieldType> FindFieldType(std::string_view name) {
  const auto* const found = std::ranges::find(kTypeNames, name);
  if (found == std::end(kTypeNames)) return std::nullopt;
  return static_cast<FieldType>(found - kTypeNames);
}

Failure UnknownFieldType(std::string_view field, std::string_view type) {
  return Invalid(
      "the column {} has the type {}; use long, double, string, boolean, timestamp, date, binary, "
      "long[], double[], float[], json, or decimal with no 'scale' or one from 0 to {}",
      Quote(field), Quote(type), kLargestScale);
}

FieldType FieldTypeOf(Value::Type type) {
  switch (type) {
    case Value::Type::kInt: return FieldType::kLong;
    case Value::Type::kDouble: return FieldType::kDouble;
    case Value::Type::kBool: return FieldType::kBoolean;
    case Value::Type::kString: return FieldType::kString;
    case Value::Type::kTimestamp: return FieldType::kTimestamp;
    case Value::Type::kBlob: return FieldType::kBinary;
    case Value::Type::kDecimal: return FieldType::kDecimal;
    case Value::Type::kFloats: return FieldType::kFloatArray;
    case Value::Type::kList:
    case Value::Type::kMap:
    case Value::Type::kStringSet:
    case Value::Type::kNumberSet:
    case Value::Type::kBinarySet: return FieldType::kJson;
    case Value::Type::kNull: break;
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
  AppendSchemaIn(/*v3io_types=*/false, out, schema);
}

void AppendSchemaFile(std::string& out, const Schema& schema) {
  AppendSchemaIn(/*v3io_types=*/true, out, schema);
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
    SHEAF_TRY(MergeField(stored.fields[place->second], field,
                         field.name == stored.key || field.name == stored.sorting_key));
  }
  if (stored.fields.size() > limits::kAttributesPerItem) {
    return Invalid("the table would have {} columns and the limit is {}", stored.fields.size(),
                   limits::kAttributesPerItem);
  }
  return stored;
}

}  // namespace sheaf
