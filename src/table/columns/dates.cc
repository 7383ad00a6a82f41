#include "table/columns/dates.h"

#include <absl/time/civil_time.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"

namespace sheaf::table {
namespace {

constexpr absl::CivilDay kDayZero(1970);
constexpr absl::CivilDay kFirstDay(0);
constexpr absl::CivilDay kLastDay(9999, 12, 31);

}  // namespace

std::optional<std::int32_t> ParseDate(std::string_view text) {
  const auto matches = [](char c, char form) {
    return form == '-' ? c == '-' : c >= '0' && c <= '9';
  };
  if (!std::ranges::equal(text, std::string_view("YYYY-MM-DD"), matches)) return std::nullopt;
  const std::int64_t month = *ParseInt(text.substr(5, 2));
  const std::int64_t day = *ParseInt(text.substr(8));
  const absl::CivilDay date(*ParseInt(text.substr(0, 4)), month, day);
  if (date.month() != month || date.day() != day) return std::nullopt;
  return static_cast<std::int32_t>(date - kDayZero);
}

std::optional<std::string> DateText(std::int64_t days) {
  if (days < kFirstDay - kDayZero || days > kLastDay - kDayZero) return std::nullopt;
  const absl::CivilDay date = kDayZero + days;
  return fmt::format("{:04}-{:02}-{:02}", date.year(), date.month(), date.day());
}

}  // namespace sheaf::table
