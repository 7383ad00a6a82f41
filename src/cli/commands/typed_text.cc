#include "cli/commands/typed_text.h"

#include <cstdint>
#include <optional>

#include "base/json.h"
#include "base/text.h"
#include "import/reading.h"
#include "model/plain_json.h"
#include "model/value_json.h"
#include "store/keys/key_values.h"
#include "table/columns/dates.h"

namespace sheaf::cli {
namespace {

constexpr std::int64_t kSecondsInDay = 86'400;

std::optional<Value> ReadDateOrTime(FieldType type, std::string_view text, BlobStore& blobs) {
  using importing::Reading;
  const Reading reading = importing::ReadText(text, {});
  if (reading.has_short_year || reading.clue == Reading::Clue::kUnsureOrder ||
      reading.clue == Reading::Clue::kUnsureDotted) {
    return std::nullopt;
  }
  const bool is_date = reading.kind == Reading::Kind::kDate;
  if (type == FieldType::kTimestamp) {
    return is_date || reading.kind == Reading::Kind::kTime ? reading.value : std::nullopt;
  }
  if (!is_date) return std::nullopt;
  const auto date = table::DateText(reading.value->as_time().seconds / kSecondsInDay);
  return date ? std::optional(Value::String(blobs.emplace_front(*date))) : std::nullopt;
}

std::optional<Value> ReadIfTyped(FieldType type, std::string_view text, BlobStore& blobs) {
  if (type == FieldType::kString) return Value::String(text);
  if (text.starts_with(R"({"$)")) {
    const Result<Value> marked = ParsePlainJson(text, Marks::kAll, blobs);
    if (marked) return store::AsKeyType(*marked, type);
  }
  if (type != FieldType::kBinary) text = Trim(text);
  if (type == FieldType::kDate) {
    return table::ParseDate(text) ? Value::String(text) : ReadDateOrTime(type, text, blobs);
  }
  const std::optional<Value> value = store::AsKeyType(Value::String(text), type);
  return value || type != FieldType::kTimestamp ? value : ReadDateOrTime(type, text, blobs);
}

std::string_view ExampleOf(FieldType type) {
  if (type == FieldType::kTimestamp) return "2025-01-02T03:04:05Z";
  if (type == FieldType::kDate) return "2025-01-02";
  if (type == FieldType::kBinary) return R"({"$blob": "AQI="})";
  if (type == FieldType::kBoolean) return "true";
  return type == FieldType::kLong ? "12" : "19.99";
}

}  // namespace

Result<Value> ReadTypedText(std::string_view column, FieldType type, std::string_view text,
                            BlobStore& blobs) {
  if (const std::optional<Value> value = ReadIfTyped(type, text, blobs)) return *value;
  return Invalid("the column {} has the type {}, which cannot hold {}; write a value like {}",
                 Quote(column), NameOf(type), Quote(text), ExampleOf(type));
}

Result<Value> AsValueOf(const client::TableDefinition::Column& column, const Value& value,
                        BlobStore& blobs) {
  const FieldType type = FindFieldType(column.type).value_or(FieldType::kString);
  return value.type() == Value::Type::kString
             ? ReadTypedText(column.name, type, value.bytes(), blobs)
             : store::AsValueOf({column.name, type}, value);
}

Result<std::string> KeyJsonOf(const client::TableDefinition& definition, std::size_t index,
                              std::string_view text) {
  std::string json;
  if (!definition.is_declared || index >= definition.keys.size()) {
    AppendJsonString(json, text);
    return json;
  }
  BlobStore blobs;
  SHEAF_ASSIGN(const Value value, AsValueOf(definition.keys[index], Value::String(text), blobs));
  AppendTypedValue(json, value);
  return json;
}

}  // namespace sheaf::cli
