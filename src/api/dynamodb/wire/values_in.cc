#include "api/dynamodb/wire/values_in.h"

#include "api/dynamodb/wire/errors.h"
#include "base/text.h"
#include "expr/dynamodb/attribute_names.h"
#include "expr/dynamodb/values.h"
#include "model/document.h"

namespace sheaf::dynamodb {
namespace {

// `levels` is how many the value may have. The result may refer to `bytes`.
Result<Value> DecodeTyped(Json json, std::size_t levels, std::string& bytes);

Result<Value> DecodeScalar(DataType type, Json json, std::string& bytes) {
  const std::optional<std::string_view> text = json.AsString();
  if (!text) return WrongJsonType(CodeOf(type), "a string", json);
  if (type == DataType::kS) return Value::String(*text);
  if (type == DataType::kN) return ParseNumberText(*text);
  if (DecodeBase64(*text, bytes)) return Value::Blob(bytes);
  return Raise(Exception::kSerialization, "{} is not base64; encode the bytes, with padding",
               Quote(*text));
}

Result<Value> DecodeSet(Value::Type type, DataType member_type, Json json, std::string& bytes) {
  if (!json.is_array()) return WrongJsonType("a set", "an array", json);
  DocumentBuilder builder(type);
  std::size_t count = 0;
  SHEAF_TRY(json.ForEachElement([&](Json element) -> Status {
    SHEAF_ASSIGN(const Value member, DecodeScalar(member_type, element, bytes));
    builder.Add(member);
    ++count;
    return {};
  }));
  SHEAF_ASSIGN(const Value set, builder.Finish(bytes));
  if (EntryTable(set).size() == count) return set;
  return Invalid("Input collection {} contains duplicates; give each member once",
                 Quote(json.Text()));
}

Result<Value> DecodeList(Json json, std::size_t levels, std::string& bytes) {
  if (!json.is_array()) return WrongJsonType("L", "an array", json);
  DocumentBuilder list(Value::Type::kList);
  SHEAF_TRY(json.ForEachElement([&](Json typed) -> Status {
    SHEAF_ASSIGN(const Value element, DecodeTyped(typed, levels - 1, bytes));
    list.Add(element);
    return {};
  }));
  return list.Finish(bytes);
}

Result<Value> DecodeMap(Json json, std::size_t levels, std::string& bytes) {
  if (!json.is_object()) return WrongJsonType("M", "an object", json);
  DocumentBuilder map(Value::Type::kMap);
  SHEAF_TRY(json.ForEachMember([&](std::string_view key, Json typed) -> Status {
    if (typed.is_null()) return {};
    SHEAF_ASSIGN(const Value value, DecodeTyped(typed, levels - 1, bytes));
    if (key.empty() || key.size() > limit::kAttributeNameSize) {
      return Invalid("a map's key has {} bytes; give it 1 to {}", key.size(),
                     limit::kAttributeNameSize);
    }
    map.Add(key, value);
    return {};
  }));
  return map.Finish(bytes);
}

Result<Value> DecodeOfType(DataType type, Json json, std::size_t levels, std::string& bytes) {
  switch (type) {
    case DataType::kS:
    case DataType::kN:
    case DataType::kB: return DecodeScalar(type, json, bytes);
    case DataType::kL: return DecodeList(json, levels, bytes);
    case DataType::kM: return DecodeMap(json, levels, bytes);
    case DataType::kSs: return DecodeSet(Value::Type::kStringSet, DataType::kS, json, bytes);
    case DataType::kNs: return DecodeSet(Value::Type::kNumberSet, DataType::kN, json, bytes);
    case DataType::kBs: return DecodeSet(Value::Type::kBinarySet, DataType::kB, json, bytes);
    case DataType::kBool:
    case DataType::kNull: break;
  }
  const std::optional<bool> flag = json.AsBool();
  if (!flag) return WrongJsonType(CodeOf(type), "true or false", json);
  if (type == DataType::kBool) return Value::Bool(*flag);
  if (*flag) return Value::Null();
  return Invalid("Null attribute value types must have the value of true");
}

Result<Value> DecodeTyped(Json json, std::size_t levels, std::string& bytes) {
  if (!json.is_object() && !json.is_null()) return WrongJsonType("a value", "an object", json);
  if (levels == 0) return Fail(CheckLevels(Value(), limit::kLevels).error());
  Value value;
  std::size_t types = 0;
  SHEAF_TRY(json.ForEachMember([&](std::string_view code, Json member) -> Status {
    const std::optional<DataType> type = FindDataType(code);
    if (!type || member.is_null()) return {};
    ++types;
    SHEAF_ASSIGN(value, DecodeOfType(*type, member, levels, bytes));
    return {};
  }));
  if (types == 1) return value;
  return Invalid("Supplied AttributeValue {}, must contain exactly one of the supported datatypes",
                 types == 0 ? "is empty" : "has more than one datatypes set");
}

}  // namespace

Result<Value> DecodeValue(Json json, BlobStore& blobs) {
  std::string bytes;
  Result<Value> value = DecodeTyped(json, limit::kLevels, bytes);
  if (!value || !value->has_bytes() || value->type() == Value::Type::kString) return value;
  return Value::OfBytes(value->type(), blobs.emplace_front(std::move(bytes)));
}

std::vector<Attribute> DecodeAttributes(const Input& map, BlobStore& blobs) {
  std::vector<Attribute> attributes;
  attributes.reserve(map.json().size());
  const auto decode = [&](std::string_view given, Json typed) -> Status {
    SHEAF_ASSIGN(const Value value, DecodeValue(typed, blobs));
    SHEAF_ASSIGN(const AttributeName name, AttributeName::Of(given, blobs));
    SHEAF_ASSIGN(const Attribute attribute, name.With(value, blobs));
    attributes.push_back(attribute);
    return {};
  };
  map.ForEachMember([&](std::string_view given, Json typed) {
    if (Status decoded = decode(given, typed); !decoded) map.faults().Note(std::move(decoded));
  });
  SortAttributes(attributes);
  return attributes;
}

std::vector<Attribute> DecodeAttributes(const Input& input, std::string_view name,
                                        BlobStore& blobs) {
  const std::optional<Input> map = input.Require(name).Object(name);
  return map ? DecodeAttributes(*map, blobs) : std::vector<Attribute>();
}

std::vector<Value> DecodeValues(const Input& input, std::string_view name, Length length,
                                BlobStore& blobs) {
  std::vector<Value> values;
  for (const Json typed : input.List(name, length)) {
    values.push_back(input.faults().Take(DecodeValue(typed, blobs)));
  }
  return values;
}

}  // namespace sheaf::dynamodb
