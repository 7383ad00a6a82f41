#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expr/expression.h"
#include "model/path.h"
#include "store/index/index_seek.h"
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

  // Unless empty, the rows come in order of this column: see store::OrderedScan. Not with sharding
  // keys or segments.
  std::string_view order_by;
  bool reverse = false;
  bool missing_last = false;

  // The id of the index to read, or 0 for none. The planner otherwise chooses.
  std::optional<std::uint64_t> index;
  // All that the reader wants of a row, or nullopt for anything. An index may then spare the items.
  std::optional<std::vector<std::string_view>> attributes;
};

enum class Access : std::uint8_t { kLookup, kRangeScan, kFullScan, kIndex };

// "lookup", "range-scan", "full-scan" or "index".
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
  // Whether the sharding keys are values of the table's key, and not just how names start.
  bool scans_whole_keys = false;

  store::SharedIndexes indexes;          // The table's.
  std::optional<store::IndexSeek> seek;  // For kIndex. A local index is read within `keys`.
  // Those of the spec and of its filter.
  std::optional<std::vector<std::string_view>> attributes;

  std::uint64_t index_id() const { return seek ? seek->index->id : 0; }
};

// Whether a write can move a matching row within the index that the plan reads, so that a reader
// meets it twice or misses it. None can if the filter fixes all that index's columns.
bool RowsMayMove(const Plan& plan);

// It reads only the table's definition. kInvalidArgument if nothing gives the spec's order, and
// kGone if its index cannot be read.
Result<Plan> MakePlan(store::Session& session, const QuerySpec& spec);

}  // namespace sheaf::table
