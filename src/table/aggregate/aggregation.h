#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

// What a query aggregates, and by which columns it groups.
namespace sheaf::table {

enum class AggregateFunction : std::uint8_t { kCount, kSum, kMin, kMax, kAvg };

inline bool AddsUp(AggregateFunction function) {
  return function == AggregateFunction::kSum || function == AggregateFunction::kAvg;
}
inline bool IsExtreme(AggregateFunction function) {
  return function == AggregateFunction::kMin || function == AggregateFunction::kMax;
}

struct Aggregate {
  std::string text;  // As it was asked for, which is also the name of its result.
  AggregateFunction function = AggregateFunction::kCount;
  std::string column;  // Empty for count(*).
};

struct Aggregation {
  std::vector<std::string> group_by;
  std::vector<Aggregate> aggregates;

  // Each aggregate is like "count(*)", "sum(km)" or "max(`top speed`)". Refuses a repeat in either
  // list, and two empty lists.
  static Result<Aggregation> Parse(std::span<const std::string> group_by,
                                   std::span<const std::string> aggregates);

  // The columns that it reads, sorted and distinct. They refer to this object.
  std::vector<std::string_view> Columns() const;
};

}  // namespace sheaf::table
