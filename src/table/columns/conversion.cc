#include "table/columns/conversion.h"

#include <fmt/format.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <compare>

#include "base/text.h"
#include "model/document.h"
#include "model/numbers.h"
#include "model/plain_json.h"
#include "table/columns/dates.h"

namespace sheaf::table {
namespace {

// The number of type To that is nearest to the shortest text of `number`.
template <typename To>
To ByShortestText(auto number) {
  char text[kNumberTextBytes];
  const char* const end =
      std::to_chars(text, std::end(text), number, std::chars_format::scientific).ptr;
  auto nearest = static_cast<To>(number);
  std::from_chars(text, end, nearest);
  return nearest;
}

std::optional<Value> ExactDouble(const Value& number) {
  if (number.type() == Value::Type::kDouble) return number;
  const double nearest = NearestDouble(number);
  const bool is_exact = number.type() == Value::Type::kInt
                            ? DoubleHoldsExactly(number.as_int())
                            : std::is_eq(number.as_decimal().CompareWithDouble(nearest));
  return is_exact ? std::optional(Value::Double(nearest)) : std::nullopt;
}

std::optional<Value> ConvertNumber(const Value& value, FieldType type) {
  if (!value.is_number()) return std::nullopt;
  if (type == FieldType::kDouble) return ExactDouble(value);
  if (type == FieldType::kLong) {
    const std::optional<std::int64_t> whole = ExactInt(value);
    return whole ? std::optional(Value::Int(*whole)) : std::nullopt;
  }
  const Result<Decimal> decimal = ToDecimal(value);
  return decimal ? std::optional(Value::Dec(*decimal)) : std::nullopt;
}

// A float holds a double that equals it, and one that prints as it does, such as 0.1.
std::optional<Value> ConvertElement(const Value& element, FieldType array_type) {
  if (array_type == FieldType::kLongArray) return ConvertNumber(element, FieldType::kLong);
  const std::optional<Value> wide = ConvertNumber(element, FieldType::kDouble);
  if (!wide || array_type == FieldType::kDoubleArray || std::isnan(wide->as_double())) return wide;
  const float narrow = NearestFloat(wide->as_double());
  if (narrow != wide->as_double() && ByShortestText<double>(narrow) != wide->as_double()) {
    return std::nullopt;
  }
  return Value::Double(narrow);
}

// Returns the first element that `array` could not take, if any.
std::optional<Value> AddElements(const auto& elements, FieldType type, ArrayBuilder& array) {
  for (std::size_t i = 0; i < elements.size(); ++i) {
    const std::optional<Value> element = ConvertElement(elements[i], type);
    if (!element || !array.Add(*element)) return elements[i];
  }
  return std::nullopt;
}

// On failure, `misfit` is the element to blame, if there is one.
std::optional<Value> ConvertArray(const Value& value, FieldType type, std::string& bytes,
                                  std::optional<Value>& misfit) {
  const std::optional<ArrayView> packed = ArrayView::Of(value);
  if (packed && packed->element_type() == ElementTypeOf(type)) return value;
  if (!packed && value.type() != Value::Type::kList) return std::nullopt;
  ArrayBuilder array(ElementTypeOf(type), bytes);
  misfit = packed ? AddElements(*packed, type, array) : AddElements(ListView(value), type, array);
  return misfit ? std::nullopt : std::optional(array.Finish());
}

std::string NumberText(const Value& number) {
  std::string text;
  AppendPlainJson(text, number, Marks::kNone);
  return text;
}

}  // namespace

std::optional<Value> ConvertCell(const Value& value, FieldType type, std::string& bytes) {
  const auto only_if = [&](bool fits) { return fits ? std::optional(value) : std::nullopt; };
  switch (type) {
    case FieldType::kLong:
    case FieldType::kDouble:
    case FieldType::kDecimal: return ConvertNumber(value, type);
    case FieldType::kString:
    case FieldType::kBoolean:
    case FieldType::kTimestamp:
    case FieldType::kBinary: return only_if(FieldTypeOf(value.type()) == type);
    case FieldType::kDate:
      return only_if(value.type() == Value::Type::kString && ParseDate(value.bytes()));
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray: {
      std::optional<Value> misfit;
      return ConvertArray(value, type, bytes, misfit);
    }
    case FieldType::kJson: return value;
    case FieldType::kNull: break;
  }
  return std::nullopt;
}

std::string DescribeMisfit(const Value& value, FieldType type) {
  if (IsNumber(type) && value.is_number()) {
    return fmt::format("{}, which a {} {},", NumberText(value), NameOf(type),
                       type == FieldType::kDouble ? "would round" : "cannot hold");
  }
  if (type == FieldType::kDate && value.type() == Value::Type::kString) {
    return fmt::format("{}, which is not a date of the form YYYY-MM-DD,", Quote(value.bytes()));
  }
  std::string bytes;
  std::optional<Value> element;
  if (IsArray(type)) ConvertArray(value, type, bytes, element);
  if (!element) return fmt::format("a value of type {}", TypeName(value.type()));
  if (!element->is_number()) return fmt::format("an element of type {}", TypeName(element->type()));
  return fmt::format("the element {}, which would be rounded,", NumberText(*element));
}

float NearestFloat(double number) {
  // A cast rounds a second time. That can only matter for a double whose low bits are all zero, as
  // they are halfway between two floats.
  constexpr std::uint64_t kBelowHalfway = (std::uint64_t{1} << 28) - 1;
  const auto narrow = static_cast<float>(number);
  if (narrow == number || (std::bit_cast<std::uint64_t>(number) & kBelowHalfway) != 0)
    return narrow;
  return ByShortestText<float>(number);
}

std::optional<Value> ParseNonFinite(std::string_view text) {
  if (text == "nan") return Value::Double(NAN);
  if (text == "inf") return Value::Double(INFINITY);
  if (text == "-inf") return Value::Double(-INFINITY);
  return std::nullopt;
}

}  // namespace sheaf::table
