#include "cli/commands/column_types.h"

#include "base/text.h"
#include "cli/commands/typed_text.h"
#include "client/plain_json.h"
#include "import/stored_table.h"
#include "model/array.h"
#include "model/document.h"
#include "model/names.h"
#include "model/numbers.h"

namespace sheaf::cli {
namespace {

// Floats are expected to round, and doubles are not.
std::optional<Value> Repacked(const auto& numbers, ElementType type, BlobStore& blobs) {
  ArrayBuilder array(type, blobs.emplace_front());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Value number = numbers[i];
    const bool is_exact = number.type() == Value::Type::kDouble ||
                          (number.type() == Value::Type::kInt && DoubleKeeps(number.as_int()));
    if ((type == ElementType::kDouble && !is_exact) || !array.Add(number)) return std::nullopt;
  }
  return array.Finish();
}

}  // namespace

Result<ColumnTypes> ColumnTypes::Fetch(client::Client& client, PathView directory,
                                       const client::TableDefinition& definition) {
  ColumnTypes types;
  types.is_declared_ = definition.is_declared;
  if (definition.keys.empty() && !IsPartitionName(directory.name())) return types;
  const Result<Json> reply = client.Call("GetSchema", client::Directory(directory));
  if (reply) {
    SHEAF_ASSIGN(importing::StoredTable stored, importing::ParseStoredTable(*reply));
    if (stored.schema) {
      types.schema_ = *std::move(stored.schema);
      return types;
    }
  } else if (const Code code = reply.error().code;
             code != Code::kNotFound && code != Code::kInvalidArgument) {
    // Neither a missing table nor a damaged schema stops a write.
    return Fail(reply.error());
  }
  return IsPartitionName(directory.name()) ? Fetch(client, directory.parent(), definition) : types;
}

Result<std::vector<Attribute>> ColumnTypes::AttributesOf(const Value& item,
                                                         BlobStore& blobs) const {
  SHEAF_ASSIGN(std::vector<Attribute> attributes, client::AttributesOfPlain(item));
  for (auto& [name, value] : attributes) {
    const Field* const field = schema_.Find(name);
    if (field == nullptr) continue;
    // V3IO's programs may keep strings in any column of a named table.
    if (is_declared_ && value.type() == Value::Type::kString) {
      SHEAF_ASSIGN(value, FromString(*field, value.bytes(), blobs));
    } else {
      value = Converted(value, field->type, blobs).value_or(value);
    }
  }
  return attributes;
}

Result<Value> ColumnTypes::FromString(const Field& field, std::string_view text,
                                      BlobStore& blobs) const {
  const FieldType type = field.type;
  const bool is_key = field.name == schema_.key || field.name == schema_.sorting_key;
  // Import and WriteRows would read base64, while a key's text is its bytes.
  if (type == FieldType::kBinary && !is_key) {
    return Invalid(R"(the column {} is binary; write its base64 as {{"$blob": "AQI="}})",
                   Quote(field.name));
  }
  const bool is_lacking_in_json =
      type == FieldType::kDecimal || type == FieldType::kDate || type == FieldType::kTimestamp;
  return is_lacking_in_json ? ReadTypedText(field.name, type, text, blobs) : Value::String(text);
}

std::optional<Value> ColumnTypes::Converted(const Value& value, FieldType type,
                                            BlobStore& blobs) const {
  if (type == FieldType::kDecimal && value.is_number()) {
    if (const Result<Decimal> decimal = ToDecimal(value)) return Value::Dec(*decimal);
  }
  if (type == FieldType::kFloatArray || type == FieldType::kDoubleArray) {
    const auto element =
        type == FieldType::kFloatArray ? ElementType::kFloat : ElementType::kDouble;
    if (value.type() == Value::Type::kList) return Repacked(ListView(value), element, blobs);
    if (const auto array = ArrayView::Of(value)) return Repacked(*array, element, blobs);
  }
  // V3IO's programs may keep integers in a named table's double columns.
  if (is_declared_ && type == FieldType::kDouble && value.type() == Value::Type::kInt &&
      DoubleKeeps(value.as_int())) {
    return Value::Double(NearestDouble(value));
  }
  return std::nullopt;
}

}  // namespace sheaf::cli
