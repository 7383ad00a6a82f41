#include "import/json_cells.h"

#include <fmt/format.h>

#include <cstddef>

#include "client/plain_json.h"
#include "model/document.h"
#include "model/numbers.h"
#include "model/plain_json.h"
#include "model/plain_json_marks.h"

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;

// Reads `array` as what the mark holds.
Result<Value> ParseWithMark(std::string_view mark, std::string_view array, BlobStore& blobs) {
  Result<Value> value =
      ParsePlainJson(fmt::format(R"({{"{}":{}}})", mark, array), Marks::kAll, blobs);
  if (value && value->type() != Value::Type::kMap) return value;
  // Without the mark, an error has the right position, and text after the array is one.
  SHEAF_TRY(ParsePlainJson(array, Marks::kAll, blobs));
  return value;
}

Kind KindOfList(const ListView& list) {
  if (list.empty()) return Kind::kEmptyArray;
  const Value::Type type = list[0].type();
  if (type != Value::Type::kInt && type != Value::Type::kDouble) return Kind::kDocument;
  for (const Value element : list) {
    if (element.type() != type) return Kind::kDocument;
  }
  return type == Value::Type::kInt ? Kind::kLongs : Kind::kDoubles;
}

bool DoubleKeepsNumber(const Value& number) {
  if (number.type() == Value::Type::kInt) return DoubleKeeps(number.as_int());
  if (number.type() != Value::Type::kDecimal) return true;
  return KeepsDigits(number.as_decimal().ToText(), NearestDouble(number));
}

std::optional<Value> Packed(const auto& numbers, ElementType type, BlobStore& blobs) {
  ArrayBuilder array(type, blobs.emplace_front());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const Value number = numbers[i];
    if (type == ElementType::kDouble && !DoubleKeepsNumber(number)) return std::nullopt;
    if (!array.Add(number)) return std::nullopt;
  }
  return array.Finish();
}

}  // namespace

Result<Value> ParseJsonCell(std::string_view text, BlobStore& blobs) {
  return text.starts_with('[') ? ParseWithMark(marks::kList, text, blobs)
                               : ParsePlainJson(text, Marks::kAll, blobs);
}

Kind KindOfNested(const Value& value) {
  if (value.type() == Value::Type::kFloats) return Kind::kFloats;
  if (value.type() == Value::Type::kList) return KindOfList(ListView(value));
  if (value.type() != Value::Type::kBlob) return Kind::kDocument;
  const std::optional<ArrayView> array = ArrayView::Of(value);
  if (!array) return Kind::kBlob;
  if (array->element_type() == ElementType::kDouble) return Kind::kDoubles;
  return array->size() == 0 ? Kind::kEmptyArray : Kind::kLongs;
}

Reading ReadJsonCell(std::string_view text, BlobStore& blobs) {
  const Result<Value> value = ParseJsonCell(text, blobs);
  if (!value) return {.kind = Kind::kDocument};
  const bool is_marked_list = value->type() == Value::Type::kList && !text.starts_with('[');
  return {.kind = is_marked_list ? Kind::kDocument : KindOfNested(*value), .value = *value};
}

Reading ReadExportedCell(std::string_view text, BlobStore& blobs) {
  if (!text.starts_with('[') && !text.starts_with(R"({"$blob":)")) return {};
  const Reading reading = ReadJsonCell(text, blobs);
  if (reading.kind == Kind::kDocument) return {};
  std::string printed;
  AppendPlainJson(printed, *reading.value, Marks::kScalars);
  return printed == text ? reading : Reading();
}

std::optional<Value> AsArray(const Value& numbers, ElementType type, BlobStore& blobs) {
  if (numbers.type() == Value::Type::kList) return Packed(ListView(numbers), type, blobs);
  const std::optional<ArrayView> array = ArrayView::Of(numbers);
  if (!array) return std::nullopt;
  return array->element_type() == type ? numbers : Packed(*array, type, blobs);
}

std::optional<Value> ParseFloats(std::string_view text, BlobStore& blobs) {
  const Result<Value> floats = ParseWithMark(marks::kFloats, text, blobs);
  return floats ? std::optional(*floats) : std::nullopt;
}

Cell::Form AppendAsCell(std::string& out, const Value& value) {
  const Value::Type type = value.type();
  if (value.has_bytes() && type != Value::Type::kString) {
    AppendPlainJson(out, value, Marks::kAll);
    return Cell::Form::kNested;
  }
  client::AppendDisplayText(out, value);
  if (type == Value::Type::kString) return Cell::Form::kQuoted;
  if (type == Value::Type::kDecimal) return Cell::Form::kDecimal;
  return value.is_null() ? Cell::Form::kNull : Cell::Form::kLiteral;
}

}  // namespace sheaf::importing
