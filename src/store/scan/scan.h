#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "expr/expression.h"
#include "model/path.h"
#include "store/store.h"

namespace sheaf::store {

// How much one call may examine. It gets past at least one row.
struct ScanBudget {
  std::uint64_t rows = limits::kScanStepRows;
  std::size_t bytes = limits::kScanStepBytes;
  std::chrono::nanoseconds time = limits::kScanStepTime;
};

// Which items of a directory to read. All the restrictions apply together.
struct ScanSpec {
  // Terms on __name and its halves, and on a declared table's keys, become seeks.
  const expr::Condition* filter = nullptr;

  // The items of this key, in order of sorting key. In a named table they are the item of this name
  // and those that continue it with a period, and the bounds are on the text that follows.
  std::optional<Value> sharding_key;
  std::optional<Value> sort_start;  // Inclusive.
  std::optional<Value> sort_end;    // Exclusive.
  // Whether a named table's `sharding_key` may come with the period that follows it in a name.
  bool key_may_end_in_period = false;
  // Whether `sharding_key` and `limit_per_group` go by the key's whole value in a named table whose
  // schema has a sorting key. They otherwise go by the name alone.
  bool by_whole_key = false;

  // Segments divide the groups by their keys alone. Past 64, some are empty.
  std::uint32_t segment = 0;
  std::uint32_t total_segments = 1;

  // Boundaries from DescribeTable, however old; empty for the table's ends.
  std::string_view region_start;
  std::string_view region_end;

  bool reverse = false;
  std::uint64_t limit_per_group = 0;  // 0 for none.

  // Gives items without the attributes that their names and directories give them.
  bool as_stored = false;

  // Reads every directory of the container.
  bool whole_container = false;

  // The `next_marker` of an earlier page of the same scan; empty to start.
  std::string_view marker;
  ScanBudget budget;
};

struct ScanPage {
  // Empty if no row is left. The rows that are left may all fail the filter.
  std::string next_marker;
  std::uint64_t rows_read = 0;
};

// Takes an item, which lasts only for the call, and returns whether it wants another.
using ItemSink = absl::FunctionRef<bool(const ItemView&)>;

// Gives `sink` the live, matching items of one snapshot, until it has enough, the budget runs out,
// the engine gives the snapshot up, or none is left. So a page may be empty before the last.
// Nothing is locked meanwhile, so this sink may wait, and may use another session. A missing table
// is kNotFound, and a marker's table that is no longer there is kGone.
Result<ScanPage> Scan(Session& session, PathView table, const ScanSpec& spec, ItemSink sink);

}  // namespace sheaf::store
