#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

// Telling the numbers that a double keeps from those whose digits it would change.
namespace sheaf::client {

// Whether `nearest`, the double nearest to the decimal number `text`, prints with the same digits.
// Zeros at either end do not count: 1.10 is kept, and 99999999999999.99 is not.
bool KeepsDigits(std::string_view text, double nearest);
bool DoubleKeeps(std::int64_t number);

// Says what `text` would become, and what to write instead.
Failure WouldBeRounded(std::string_view text, double nearest);

// Fails if the JSON has a number whose digits a double would change. Mistakes of syntax pass.
Status CheckNumbersAreExact(const std::string& json);

}  // namespace sheaf::client
