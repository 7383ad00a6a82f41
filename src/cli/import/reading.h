#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/value.h"

// What the text of a cell could mean, taken by itself.
namespace sheaf::cli {

enum class DateOrder : std::uint8_t { kDayFirst, kMonthFirst };

// The habits of whoever wrote a file.
struct Notation {
  char decimal_mark = '.';
  DateOrder date_order = DateOrder::kDayFirst;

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
    kCount,
  };

  // What the spelling tells about the file's notation.
  enum class Clue : std::uint8_t {
    kNone,
    kDecimalPoint,  // 1.5
    kDecimalComma,  // 1,5
    kUnsurePoint,   // 1.234
    kUnsureComma,   // 1,234
    kDayFirst,      // 31/01/2024
    kMonthFirst,    // 01/31/2024
    kUnsureOrder,   // 01/02/2024
    kCount,
  };

  Kind kind = Kind::kText;
  Clue clue = Clue::kNone;
  // For every kind but text and markers, and identifiers too long for a double.
  std::optional<Value> value;
};

// `notation` decides only what is unsure. Text that fits the other notation alone is read in that.
Reading ReadText(std::string_view text, const Notation& notation);

bool IsMarker(std::string_view text);

// The parts of ReadText. `text` is trimmed and not empty. What is not theirs is kText.
Reading ReadNumber(std::string_view text, char decimal_mark);
Reading ReadDate(std::string_view text, DateOrder order);

}  // namespace sheaf::cli
