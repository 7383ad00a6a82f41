#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expression.h"
#include "model/path.h"
#include "store/keys/key_rule.h"
#include "store/store.h"

// Choosing how to find the rows that a filter matches. Every plan gives the same rows, since the
// store shows each row with the key and partition attributes that its name and directory give.
namespace sheaf::table {

// Which rows of a table to read. All the restrictions apply together.
struct QuerySpec {
  PathView table;
  const expr::Condition* filter = nullptr;

  // Unless empty: only the items that have one of these keys, which like the bounds are plain text.
  // In a named table they are the items named by one of these, alone or continued by a period, with
  // or without a bucket suffix, and an item that holds a string key belongs to that key alone.
  std::span<const std::string_view> sharding_keys;
  std::string_view sort_start;  // Inclusive. An empty bound is none.
  std::string_view sort_end;    // Exclusive.

  // One of several disjoint parts of a full scan. Not with sharding keys.
  std::uint32_t segment = 0;
  std::uint32_t total_segments = 1;

  bool as_stored = false;  // See store::ScanSpec. Not with a filter.
};

enum class Access : std::uint8_t { kLookup, kRangeScan, kFullScan };

// "lookup", "range-scan" or "full-scan".
std::string_view NameOf(Access access);

// What to do in each directory that the filter does not rule out. It refers to all that its spec
// refers to, and any number of threads may read by it at once.
struct Plan {
  QuerySpec spec;
  store::SharedKeyRule rule;  // The table's, and never null.
  Access access = Access::kFullScan;
  // Sorted and distinct: the names to look up, or the sharding keys to scan between the bounds.
  std::vector<std::string> keys;
  std::string sort_start;
  std::string sort_end;
};

// It reads only the table's definition.
Result<Plan> MakePlan(store::Session& session, const QuerySpec& spec);

}  // namespace sheaf::table
