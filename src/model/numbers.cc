#include "model/numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "base/text.h"

namespace sheaf {
namespace {

// From the first digit that is not zero to the last, before any exponent. A point may be among
// them.
std::string_view SignificantPart(std::string_view text) {
  const auto is_significant = [](char c) { return c >= '1' && c <= '9'; };
  const auto* end = std::ranges::find_if(text, [](char c) { return c == 'e' || c == 'E'; });
  const auto* const start = std::find_if(text.begin(), end, is_significant);
  while (end != start && !is_significant(end[-1])) --end;
  return {start, end};
}

}  // namespace

std::partial_ordering CompareNumbers(const Value& a, const Value& b) {
  using enum Value::Type;
  if (a.type() == kDecimal) {
    if (b.type() == kDouble) return a.as_decimal().CompareWithDouble(b.as_double());
    return a.as_decimal() <=> (b.type() == kInt ? Decimal::FromInt(b.as_int()) : b.as_decimal());
  }
  if (b.type() == kDecimal) return 0 <=> CompareNumbers(b, a);
  if (a.type() == kInt && b.type() == kInt) return a.as_int() <=> b.as_int();
  return NearestDouble(a) <=> NearestDouble(b);
}

Result<Decimal> ToDecimal(const Value& number) {
  if (number.type() == Value::Type::kDouble) return Decimal::FromDouble(number.as_double());
  if (number.type() == Value::Type::kInt) return Decimal::FromInt(number.as_int());
  return number.as_decimal();
}

double NearestDouble(const Value& number) {
  if (number.type() == Value::Type::kDouble) return number.as_double();
  if (number.type() == Value::Type::kInt) return static_cast<double>(number.as_int());
  return number.as_decimal().ToDouble();
}

std::optional<std::int64_t> ExactInt(const Value& number) {
  if (number.type() == Value::Type::kInt) return number.as_int();
  if (number.type() == Value::Type::kDecimal) return number.as_decimal().ToInt();
  const double real = number.as_double();
  if (real != std::trunc(real) || real < -0x1p63 || real >= 0x1p63) return std::nullopt;
  return static_cast<std::int64_t>(real);
}

Result<Value> ParseExactNumber(std::string_view text) {
  if (const std::optional<std::int64_t> whole = ParseInt(text)) return Value::Int(*whole);
  double nearest = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), nearest);
  if (parsed.ec == std::errc() && parsed.ptr == text.end() && KeepsDigits(text, nearest)) {
    return Value::Double(nearest);
  }
  SHEAF_ASSIGN(const Decimal decimal, Decimal::Parse(text));
  return Value::Dec(decimal);
}

bool KeepsDigits(std::string_view text, double nearest) {
  constexpr std::size_t kAlwaysKept = std::numeric_limits<double>::digits10;
  if (text.size() <= kAlwaysKept && std::isnormal(nearest)) return true;
  if (!std::isfinite(nearest)) return SignificantPart(text).empty();
  char buffer[kNumberTextBytes];
  const auto printed =
      std::to_chars(buffer, std::end(buffer), nearest, std::chars_format::scientific);
  std::string_view given = SignificantPart(text);
  for (const char digit : SignificantPart({buffer, printed.ptr})) {
    if (digit == '.') continue;
    if (given.starts_with('.')) given.remove_prefix(1);
    if (!given.starts_with(digit)) return false;
    given.remove_prefix(1);
  }
  return given.empty();
}

bool DoubleKeeps(std::int64_t number) {
  constexpr std::int64_t kEveryWholeNumber = std::int64_t{1} << std::numeric_limits<double>::digits;
  return (number >= -kEveryWholeNumber && number <= kEveryWholeNumber) ||
         KeepsDigits(std::to_string(number), static_cast<double>(number));
}

}  // namespace sheaf
