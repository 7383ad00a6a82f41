#include "cli/import/reading.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::cli {

using Kind = Reading::Kind;
using Clue = Reading::Clue;

bool IsMarker(std::string_view text) {
  constexpr std::string_view kMarkers[] = {"", "-", "na", "n/a", "#n/a", "null", "none", "\\n"};
  return std::ranges::any_of(kMarkers, [&](std::string_view marker) {
    return text.size() == marker.size() && EqualsIgnoringCase(text, marker);
  });
}

bool Contradicts(Clue clue, const Notation& notation) {
  switch (clue) {
    case Clue::kDecimalPoint:
    case Clue::kGroupedPoint: return notation.decimal_mark != '.';
    case Clue::kDecimalComma:
    case Clue::kGroupedComma: return notation.decimal_mark != ',';
    case Clue::kDayFirst: return notation.date_order != DateOrder::kDayFirst;
    case Clue::kMonthFirst: return notation.date_order != DateOrder::kMonthFirst;
    default: return false;
  }
}

Reading ReadText(std::string_view text, const Notation& notation) {
  // Most cells of a large file are short runs of digits.
  if (text.size() - 1 < 18 && (text[0] != '0' || text.size() == 1)) {
    std::int64_t number = 0;
    std::size_t at = 0;
    for (; at < text.size() && text[at] >= '0' && text[at] <= '9'; ++at) {
      number = number * 10 + (text[at] - '0');
    }
    if (at == text.size()) return {.kind = Kind::kLong, .value = Value::Int(number)};
  }
  text = Trim(text);
  if (IsMarker(text)) return {.kind = Kind::kMarker};
  const bool is_true = EqualsIgnoringCase(text, "true");
  if (is_true || EqualsIgnoringCase(text, "false")) {
    return {.kind = Kind::kBool, .value = Value::Bool(is_true)};
  }
  const Reading date = ReadDate(text, notation);
  return date.kind != Kind::kText ? date : ReadNumber(text, notation.decimal_mark);
}

}  // namespace sheaf::cli
