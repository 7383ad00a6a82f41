#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/result.h"
#include "model/decimal.h"
#include "model/value.h"

// Comparing and converting ints, doubles and decimals. Each Value here is one of those.
namespace sheaf {

// By value, as expressions compare. Against a decimal, a double counts as its shortest text.
// Against a double, an int counts as the nearest double, as in V3IO. A NaN is unordered.
std::partial_ordering CompareNumbers(const Value& a, const Value& b);

// A double counts as its shortest text. Fails only for a double that no decimal holds.
Result<Decimal> ToDecimal(const Value& number);
double NearestDouble(const Value& number);
// Nullopt unless it is whole and fits 64 bits.
std::optional<std::int64_t> ExactInt(const Value& number);

// Reads a number without changing a digit: an int if it is digits that fit, a double if that
// double's shortest text has the same value, and otherwise a decimal.
Result<Value> ParseExactNumber(std::string_view text);

// Whether `nearest`, the double nearest to the decimal number `text`, prints with the same digits.
// Zeros at either end do not count: 1.10 is kept, and 99999999999999.99 is not.
bool KeepsDigits(std::string_view text, double nearest);
bool DoubleKeeps(std::int64_t number);

}  // namespace sheaf
