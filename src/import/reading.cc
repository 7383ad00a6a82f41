#include "import/reading.h"

#include <algorithm>
#include <charconv>

#include "base/text.h"
#include "model/numbers.h"

namespace sheaf::importing {

using Kind = Reading::Kind;
using Clue = Reading::Clue;

namespace {

// Most cells of a large file are like 12, -7 or 0.25. Anything else is kText here.
Reading ReadPlainNumber(std::string_view text) {
  constexpr std::size_t kMostDigits = 18;  // So many always fit a long.
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const bool is_negative = text.starts_with('-');
  const std::size_t start = is_negative ? 1 : 0;
  std::size_t at = start;
  std::int64_t whole = 0;
  for (; at < text.size() && at < start + kMostDigits && is_digit(text[at]); ++at) {
    whole = whole * 10 + (text[at] - '0');
  }
  if (at == start || (text[start] == '0' && at > start + 1)) return {};
  if (at == text.size()) {
    return {.kind = Kind::kLong, .value = Value::Int(is_negative ? -whole : whole)};
  }
  // Three digits after the point may be thousands.
  const std::string_view fraction = text.substr(at + 1);
  if (text[at] != '.' || fraction.empty() || fraction.size() == 3 ||
      fraction.size() > 2 * kMostDigits || !std::ranges::all_of(fraction, is_digit)) {
    return {};
  }
  double number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return {.kind = Kind::kDouble,
          .clue = Clue::kDecimalPoint,
          .is_rounded = !KeepsDigits(text, number),
          .value = Value::Double(number)};
}

Reading ReadAnyText(std::string_view text, const Notation& notation) {
  if (IsMarker(text)) return {.kind = Kind::kMarker};
  const bool is_true = EqualsIgnoringCase(text, "true");
  if (is_true || EqualsIgnoringCase(text, "false")) {
    return {.kind = Kind::kBool, .value = Value::Bool(is_true)};
  }
  const Reading date = ReadDate(text, notation);
  return date.kind != Kind::kText ? date : ReadNumber(text, notation.decimal_mark);
}

}  // namespace

bool IsMarker(std::string_view text) {
  constexpr std::string_view kMarkers[] = {"", "-", "na", "n/a", "#n/a", "null", "none", "\\n"};
  return std::ranges::any_of(kMarkers, [&](std::string_view marker) {
    return text.size() == marker.size() && EqualsIgnoringCase(text, marker);
  });
}

bool Contradicts(Clue clue, const Notation& notation) {
  if (clue == Clue::kDecimalPoint || clue == Clue::kGroupedPoint)
    return notation.decimal_mark != '.';
  if (clue == Clue::kDecimalComma || clue == Clue::kGroupedComma)
    return notation.decimal_mark != ',';
  if (clue == Clue::kDayFirst) return notation.date_order != DateOrder::kDayFirst;
  return clue == Clue::kMonthFirst && notation.date_order != DateOrder::kMonthFirst;
}

Reading ReadText(std::string_view text, const Notation& notation) {
  Reading reading = ReadPlainNumber(text);
  if (reading.kind == Kind::kText) reading = ReadAnyText(Trim(text), notation);
  return reading;
}

}  // namespace sheaf::importing
