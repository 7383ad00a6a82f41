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
  // Terms on __sharding_key, __sorting_key and __name become seeks.
  const expr::Condition* filter = nullptr;

  // The item of this name, and those that continue it with a period, in order of what follows.
  std::optional<std::string_view> sharding_key;
  std::string_view sort_start;  // Inclusive. An empty bound is none.
  std::string_view sort_end;    // Exclusive.

  // Segments divide the groups by their keys alone. Past 64, some are empty.
  std::uint32_t segment = 0;
  std::uint32_t total_segments = 1;

  // Boundaries from DescribeTable, however old; empty for the table's ends.
  std::string_view region_start;
  std::string_view region_end;

  bool reverse = false;
  std::uint64_t limit_per_group = 0;  // 0 for none.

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

// Gives `sink` the live, matching items of one snapshot, until it has enough, the budget runs out
// or none is left. So a page may be empty before the last. Nothing is locked meanwhile, so this
// sink may wait, and may use another session. A missing table is kNotFound, and a marker's table
// that is no longer there is kGone.
Result<ScanPage> Scan(Session& session, PathView table, const ScanSpec& spec, ItemSink sink);

}  // namespace sheaf::store
