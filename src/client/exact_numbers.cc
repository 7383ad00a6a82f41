#include "client/exact_numbers.h"

#include <rapidjson/reader.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "model/value.h"

namespace sheaf::client {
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

// simdjson does not keep a number's text, and RapidJSON's reader hands it over.
struct RoundingFinder : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, RoundingFinder> {
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    member.assign(text, size);
    return true;
  }

  bool RawNumber(const char* digits, rapidjson::SizeType size, bool /*copy*/) {
    const std::string_view text(digits, size);
    const Result<Value> number = ParseNumber(text);
    if (!number) {
      found = Fail(number.error());
    } else if (number->type() == Value::Type::kDouble && !KeepsDigits(text, number->as_double())) {
      found = WouldBeRounded(text, number->as_double());
    }
    return found.has_value();
  }

  std::string member;
  Status found;
};

}  // namespace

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

Failure WouldBeRounded(std::string_view text, double nearest) {
  std::string rounded;
  AppendDouble(rounded, nearest);
  return Invalid("{} has more digits than a double keeps; store it as a string, or write {}",
                 Quote(text), rounded);
}

Status CheckNumbersAreExact(const std::string& json) {
  // The reader takes no byte order mark.
  rapidjson::StringStream stream(json.c_str() + (json.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  RoundingFinder finder;
  constexpr unsigned kFlags =
      rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag;
  rapidjson::Reader().Parse<kFlags>(stream, finder);
  if (finder.found || finder.member.empty()) return finder.found;
  return Within(Quote(finder.member), finder.found.error());
}

}  // namespace sheaf::client
