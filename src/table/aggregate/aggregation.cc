#include "table/aggregate/aggregation.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/aggregate_limits.h"
#include "base/text.h"

namespace sheaf::table {
namespace {

// In the order of AggregateFunction.
constexpr std::string_view kAggregateFunctions[] = {"count", "sum", "min", "max", "avg"};

// Anything else could be meant as an expression, and would pass for a column that no row has.
bool IsBareColumn(std::string_view name) {
  return !name.empty() && !absl::ascii_isdigit(name.front()) &&
         std::ranges::all_of(
             name, [](unsigned char c) { return absl::ascii_isalnum(c) || c == '_' || c >= 0x80; });
}

Result<Aggregate> ParseAggregate(std::string_view text) {
  std::string_view rest = Trim(text);
  const std::string_view name = Trim(TakeUntil(rest, '('));
  const auto* const found = std::ranges::find_if(
      kAggregateFunctions, [&](std::string_view known) { return EqualsIgnoringCase(name, known); });
  if (found == std::end(kAggregateFunctions) || !rest.ends_with(')')) {
    return Invalid(
        "{} is not an aggregate; write count(*), or count, sum, min, max or avg of a column, as in "
        "sum(km)",
        Quote(text));
  }
  Aggregate aggregate{std::string(text),
                      static_cast<AggregateFunction>(found - std::begin(kAggregateFunctions))};
  const std::string_view column = Trim(rest.substr(0, rest.size() - 1));
  if (column.size() > 2 && column.starts_with('`') && column.ends_with('`')) {
    aggregate.column = column.substr(1, column.size() - 2);
  } else if (IsBareColumn(column)) {
    aggregate.column = column;
  } else if (column != "*" || aggregate.function != AggregateFunction::kCount) {
    return Invalid(
        "{} must name one column, as an aggregate takes no expression and no DISTINCT; put a name "
        "with spaces or signs in backticks",
        Quote(text));
  }
  return aggregate;
}

}  // namespace

Result<Aggregation> Aggregation::Parse(std::span<const std::string> group_by,
                                       std::span<const std::string> aggregates) {
  if (group_by.empty() && aggregates.empty()) {
    return Invalid("there is nothing to compute; name an aggregate, or a column to group by");
  }
  if (group_by.size() > limits::kGroupColumns || aggregates.size() > limits::kAggregates) {
    return Fail(Code::kTooLarge,
                "a query has up to {} aggregates and groups by up to {} columns; ask for fewer",
                limits::kAggregates, limits::kGroupColumns);
  }
  Aggregation parsed{{group_by.begin(), group_by.end()}};
  for (const std::string& text : aggregates) {
    SHEAF_ASSIGN(parsed.aggregates.emplace_back(), ParseAggregate(text));
  }
  std::set<std::string_view> names;
  for (const std::string& name : group_by) {
    if (name.empty()) return Invalid("a column to group by has an empty name; leave it out");
    if (!names.insert(name).second) return Invalid("{} is given twice; give it once", Quote(name));
  }
  // Without this, a request could have one large value copied a thousand times.
  std::set<std::pair<AggregateFunction, std::string_view>> asked;
  for (const auto& [text, function, column] : parsed.aggregates) {
    if (!asked.emplace(function, column).second || names.contains(text)) {
      return Invalid("{} is given twice; give it once", Quote(text));
    }
  }
  return parsed;
}

std::vector<std::string_view> Aggregation::Columns() const {
  std::set<std::string_view> names(group_by.begin(), group_by.end());
  for (const Aggregate& aggregate : aggregates) {
    if (!aggregate.column.empty()) names.insert(aggregate.column);
  }
  return {names.begin(), names.end()};
}

}  // namespace sheaf::table
