#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expression.h"
#include "model/path.h"
#include "table/schema/schema.h"

// Choosing how to find the rows that a filter matches. Every plan gives the same rows, provided
// that items' key and partition attributes agree with their names and directories.
namespace sheaf::table {

// Which rows of a table to read. All the restrictions apply together.
struct QuerySpec {
  PathView table;
  const Schema* schema = nullptr;  // Without one, only terms on names shape the plan.
  const expr::Condition* filter = nullptr;

  // Unless empty: only the items named by one of these, alone or continued by a period, with or
  // without a bucket suffix. The bounds are on the text that follows, and need sharding keys.
  // An item that holds a string key belongs to that key alone.
  std::span<const std::string_view> sharding_keys;
  std::string_view sort_start;  // Inclusive. An empty bound is none.
  std::string_view sort_end;    // Exclusive.

  // One of several disjoint parts of a full scan. Not with sharding keys.
  std::uint32_t segment = 0;
  std::uint32_t total_segments = 1;
};

enum class Access : std::uint8_t { kLookup, kRangeScan, kFullScan };

// "lookup", "range-scan" or "full-scan".
std::string_view NameOf(Access access);

// What to do in each directory that the filter does not rule out. It refers to all that its spec
// refers to, and any number of threads may read by it at once.
struct Plan {
  QuerySpec spec;
  Access access = Access::kFullScan;
  // Sorted and distinct: the names to look up, or the sharding keys to scan between the bounds.
  std::vector<std::string> keys;
  std::string sort_start;
  std::string sort_end;
};

// Reads nothing.
Result<Plan> MakePlan(const QuerySpec& spec);

}  // namespace sheaf::table
