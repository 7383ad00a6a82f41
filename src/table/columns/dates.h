#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The text of a date column, YYYY-MM-DD, and its number of days since 1970.
namespace sheaf::table {

// Nullopt for any other form, and for a day that the calendar lacks.
std::optional<std::int32_t> ParseDate(std::string_view text);
// Nullopt outside the years 0000 to 9999.
std::optional<std::string> DateText(std::int64_t days);

}  // namespace sheaf::table
