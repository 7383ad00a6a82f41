#include "model/numbers.h"

#include <algorithm>
#include <charconv>
#include <initializer_list>
#include <limits>

#include "base/text.h"
#include "import/reading.h"

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;
using Words = std::initializer_list<std::string_view>;

constexpr std::size_t kLongestNumber = 400;  // The largest double, written out, has 309 digits.
constexpr std::size_t kShortestPhoneNumber = 7;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, IsDigit));
  text.remove_prefix(digits.size());
  return digits;
}

// Each returns the word that it removed, or nothing.
std::string_view TakeFirst(std::string_view& text, Words words) {
  for (const std::string_view word : words) {
    if (!text.starts_with(word)) continue;
    text.remove_prefix(word.size());
    return word;
  }
  return {};
}

std::string_view TakeLast(std::string_view& text, Words words) {
  for (const std::string_view word : words) {
    if (!text.ends_with(word)) continue;
    text.remove_suffix(word.size());
    return word;
  }
  return {};
}

bool TakeMinus(std::string_view& text) { return !TakeFirst(text, {"-", "\u2212"}).empty(); }

// Reads digits with thousands separators, a fraction and an exponent, and no sign.
Reading ReadDigits(std::string_view text, bool is_negative, char decimal_mark) {
  char plain[kLongestNumber + 1];
  char* end = plain;
  const auto keep = [&](std::string_view part) { end = std::ranges::copy(part, end).out; };
  if (is_negative) keep("-");
  const std::string_view first = TakeDigits(text);
  keep(first);

  std::string_view separator;
  int separators = 0;
  while (!text.empty()) {
    const std::string_view mark =
        TakeFirst(text, {decimal_mark == '.' ? "," : ".", " ", "\u00A0", "\u202F", "'", "\u2019"});
    if (mark.empty()) break;
    const std::string_view group = TakeDigits(text);
    if (first.empty() || first.size() > 3 || first[0] == '0' || group.size() != 3) return {};
    if (separators++ > 0 && mark != separator) return {};
    separator = mark;
    keep(group);
  }

  const bool is_whole = text.empty();
  if (text.starts_with(decimal_mark)) {
    text.remove_prefix(1);
    if (text.empty() || !IsDigit(text[0])) return {};
    keep(".");
  } else if (first.empty()) {
    return {};
  }
  keep(text);

  Reading reading{.kind = is_whole ? Kind::kLong : Kind::kDouble};
  if (decimal_mark == '.') {
    reading.clue = separators > 0 ? Clue::kGroupedPoint : Clue::kDecimalPoint;
  } else {
    reading.clue = separators > 0 ? Clue::kGroupedComma : Clue::kDecimalComma;
  }
  if (const auto whole = is_whole ? ParseInt({plain, end}) : std::nullopt) {
    reading.value = Value::Int(*whole);
  } else {
    double number = 0;
    const auto [stop, error] = std::from_chars(plain, end, number);
    if (stop != end) return {};
    if (error == std::errc()) reading.value = Value::Double(number);
    reading.is_rounded = reading.value && !KeepsDigits({plain, end}, number);
    if (is_whole) {
      reading.kind = Kind::kIdentifier;
      reading.is_past_64_bits = first[0] != '0';
      return reading;
    }
    if (!reading.value) return {};
  }
  if (first.size() > 1 && first[0] == '0') reading.kind = Kind::kIdentifier;
  // These are as often phone numbers and network addresses.
  if (is_whole && (separator == " " || (separator == "." && separators == 3))) {
    reading.kind = Kind::kAdorned;
  }
  return reading;
}

Reading ReadInEitherNotation(std::string_view text, bool is_negative, char decimal_mark) {
  if (text.empty() || (!IsDigit(text[0]) && text[0] != '.' && text[0] != ',')) return {};
  Reading point = ReadDigits(text, is_negative, '.');
  const auto mark = std::ranges::find_if(text, [](char c) { return c == '.' || c == ','; });
  if (mark == text.end()) {
    point.clue = Clue::kNone;
    return point;
  }
  Reading comma = ReadDigits(text, is_negative, ',');
  if (point.kind == Kind::kText) return comma.kind == Kind::kText ? Reading() : comma;
  if (comma.kind == Kind::kText) return point;
  point.clue = comma.clue = *mark == '.' ? Clue::kUnsurePoint : Clue::kUnsureComma;
  return decimal_mark == '.' ? point : comma;
}

// Removes a currency or percent sign, and the accountants' ways to write a minus.
bool TakeAdornments(std::string_view& text, bool& is_negative) {
  const Words signs = {"$", "€", "£", "¥", "%"};
  const Words spaces = {" ", "\u00A0", "\u202F"};
  const std::size_t size = text.size();
  if (!is_negative && text.starts_with('(') && text.ends_with(')')) {
    text = text.substr(1, text.size() - 2);
    is_negative = true;
  }
  if (!TakeFirst(text, signs).empty()) {
    TakeFirst(text, spaces);
    is_negative = is_negative || TakeMinus(text);
  } else if (!TakeLast(text, signs).empty()) {
    TakeLast(text, spaces);
  }
  is_negative = is_negative || !TakeLast(text, {"-"}).empty();
  return text.size() != size;
}

}  // namespace

Reading ReadNumber(std::string_view text, char decimal_mark) {
  if (text.size() > kLongestNumber) {
    return {.kind = std::ranges::all_of(text, IsDigit) ? Kind::kIdentifier : Kind::kText};
  }
  bool is_negative = TakeMinus(text);
  const bool has_plus = !is_negative && !TakeFirst(text, {"+"}).empty();
  if (!text.empty() && text[0] >= 'A' && text[0] <= 'z') {
    using Limits = std::numeric_limits<double>;
    const bool is_nan = EqualsIgnoringCase(text, "nan");
    if (!is_nan && !EqualsIgnoringCase(text, "inf") && !EqualsIgnoringCase(text, "infinity")) {
      return {};
    }
    const double infinity = is_negative ? -Limits::infinity() : Limits::infinity();
    return {.kind = Kind::kDouble, .value = Value::Double(is_nan ? Limits::quiet_NaN() : infinity)};
  }
  const bool is_bare = !text.empty() && IsDigit(text.front()) && IsDigit(text.back());
  const bool is_adorned = !is_bare && TakeAdornments(text, is_negative);
  Reading reading = ReadInEitherNotation(text, is_negative, decimal_mark);
  if (is_adorned && reading.kind != Kind::kText) reading.kind = Kind::kAdorned;
  if (has_plus && reading.kind == Kind::kLong && text.size() >= kShortestPhoneNumber) {
    reading.kind = Kind::kIdentifier;
  }
  return reading;
}

}  // namespace sheaf::importing
