#include "client/plain_json.h"

#include "base/json_writer.h"
#include "base/text.h"
#include "model/array.h"
#include "model/document.h"

namespace sheaf::client {

Result<std::vector<Attribute>> AttributesOfPlain(const Value& object) {
  if (object.type() != Value::Type::kMap) {
    std::string text;
    AppendPlainJson(text, object, Marks::kScalars);
    return Invalid(R"({} is not a JSON object like {{"km": 12}})", Quote(text));
  }
  std::vector<Attribute> attributes;
  for (const Attribute attribute : MapView(object)) attributes.push_back(attribute);
  return attributes;
}

std::string TypedObject(std::span<const Attribute> attributes) {
  std::string text;
  JsonWriter json(text);
  json.BeginObject();
  for (const auto& [name, value] : attributes) AppendTypedValue(json.Key(name).BeginRaw(), value);
  json.EndObject();
  return text;
}

Result<std::vector<Attribute>> ParseTypedItem(Json item, BlobStore& blobs) {
  std::vector<Attribute> attributes;
  attributes.reserve(item.size());
  SHEAF_TRY(item.ForEachMember([&](std::string_view name, Json member) -> Status {
    SHEAF_ASSIGN(const Value value, ParseTypedValue(member, blobs));
    attributes.push_back({name, value});
    return {};
  }));
  return attributes;
}

void AppendDisplayText(std::string& out, const Value& value) {
  switch (value.type()) {
    case Value::Type::kString: out.append(value.bytes()); break;
    case Value::Type::kDouble: AppendDouble(out, value.as_double()); break;
    case Value::Type::kTimestamp: out.append(PlainTimeText(value.as_time())); break;
    case Value::Type::kBlob:
      if (const std::optional<ArrayView> array = ArrayView::Of(value);
          array && (array->size() > 0 || array->element_type() == ElementType::kInt)) {
        out.push_back('[');
        for (std::size_t i = 0; i < array->size(); ++i) {
          AppendDisplayText(out.append(i == 0 ? "" : ","), (*array)[i]);
        }
        out.push_back(']');
      } else {
        out.append(fmt::format("<{}-byte blob>", value.bytes().size()));
      }
      break;
    case Value::Type::kInt:
    case Value::Type::kBool:
    case Value::Type::kNull:
    case Value::Type::kDecimal:
    case Value::Type::kList:
    case Value::Type::kMap:
    case Value::Type::kStringSet:
    case Value::Type::kNumberSet:
    case Value::Type::kBinarySet:
    case Value::Type::kFloats: AppendPlainJson(out, value, Marks::kScalars);
  }
}

}  // namespace sheaf::client
