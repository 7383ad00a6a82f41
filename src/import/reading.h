#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/value.h"

// What the text of a cell could mean, taken by itself.
namespace sheaf::importing {

enum class DateOrder : std::uint8_t { kDayFirst, kMonthFirst };

// The habits of whoever wrote a file.
struct Notation {
  char decimal_mark = '.';
  DateOrder date_order = DateOrder::kDayFirst;
  // The column is known to hold dates, so 1.2.24 is no version number.
  bool expects_dates = false;

  bool operator==(const Notation&) const = default;
};

struct Reading {
  enum class Kind : std::uint8_t {
    kText,
    kMarker,      // NA, null and the like: no value, unless the column is text.
    kIdentifier,  // Digits that a number would not keep: 007, +4712345678, or too many.
    kAdorned,     // $12, 12%, (12): a number only if the user says so.
    kBool,
    kLong,
    kDouble,
    kDate,  // Its value is that midnight.
    kTime,
    // JSON's arrays and objects, from here on.
    kLongs,    // [1, 2]
    kDoubles,  // [1.0, 2.5]
    kEmptyArray,
    kFloats,
    kBlob,
    kDocument,  // Any other, such as [1, 2.5].
    kCount,
  };

  // What the spelling tells about the file's notation.
  enum class Clue : std::uint8_t {
    kNone,
    kDecimalPoint,  // 1.5
    kDecimalComma,  // 1,5
    kGroupedPoint,  // 1,234.5 and 1,234,567
    kGroupedComma,  // 1.234,5 and 1.234.567
    kUnsurePoint,   // 1.234
    kUnsureComma,   // 1,234
    kDayFirst,      // 31/01/2024
    kMonthFirst,    // 01/31/2024
    kUnsureOrder,   // 01/02/2024
    kUnsureDotted,  // 01.02.2024, where the day nearly always comes first
    kCount,
  };

  Kind kind = Kind::kText;
  Clue clue = Clue::kNone;
  // The value is a double that prints with other digits than the text has.
  bool is_rounded = false;
  // As in 24.06.23 and 24-06-23, which may also start with the year, or be codes.
  bool has_short_year = false;
  // It is an integer too long for a long, with no zero in front.
  bool is_past_64_bits = false;
  // For every kind but text and markers, identifiers too long for a double, and JSON that cannot be
  // stored.
  std::optional<Value> value;

  bool is_nested() const { return kind >= Kind::kLongs; }
};

// `notation` decides only what is unsure. Text that fits the other notation alone is read in that.
Reading ReadText(std::string_view text, const Notation& notation);

bool IsMarker(std::string_view text);

inline bool StartsLikeJson(std::string_view text) {
  return text.starts_with('[') || text.starts_with('{');
}

// Whether a text with this clue cannot be in that notation.
bool Contradicts(Reading::Clue clue, const Notation& notation);

// The parts of ReadText. `text` is trimmed and not empty. What is not theirs is kText.
Reading ReadNumber(std::string_view text, char decimal_mark);
Reading ReadDate(std::string_view text, const Notation& notation);

}  // namespace sheaf::importing
