#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "store/scan/scan.h"
#include "store/store.h"
#include "table/plan/plan.h"

// Running a plan. Schema files are never rows, and a missing table is kNotFound.
namespace sheaf::table {

// Lasts only for the call.
struct Row {
  const ItemView& item;
  PathView directory;  // The table or partition that holds it.
  std::size_t lane;    // Below ReadOptions::lanes. Calls on one lane never overlap.
  // What read it. A sink that sends rows out before `Read` returns first calls AwaitDurable on
  // this, and uses it for nothing else.
  store::Session& session;
};

// Returns whether it wants more; after a no, each other lane may still bring one row. It may wait,
// and may use the store through a session of its own.
using RowSink = absl::FunctionRef<Result<bool>(const Row&)>;

// Once a read has examined so many rows or taken so long, each lane finishes its step and stops.
struct ReadBudget {
  std::uint64_t rows = limits::kQueryPageRows;
  std::chrono::nanoseconds time = limits::kQueryPageTime;
};

struct ReadOptions {
  // How many threads a large full scan may use, the caller's being lane 0. Pass UsableCpus().
  std::size_t lanes = 1;
  std::uint64_t limit = 0;  // At most this many rows over all lanes; 0 for no limit.
  std::string_view split;   // One from Split; empty for the whole table.
  std::string_view marker;  // The `next_marker` of the same plan and split; empty to start.
  std::optional<ReadBudget> budget;
  store::ScanBudget step;  // What it reads from one snapshot.
  // Whether an index is read in its own order even if RowsMayMove, as it is for a plan with an
  // order. That costs only the rows that are read.
  bool follows_index = false;
};

struct ReadOutcome {
  // Empty if no row is left. The rows that are left may all fail the filter.
  std::string next_marker;
  std::uint64_t rows_read = 0;
};

// Gives `sink` each matching row once. Without an order in the plan, those of one range scan come
// in order of name, and no other order is promised. With one, it may stop after any step. It is not
// one snapshot, but sees once every row that matches throughout, unless it follows an index in
// which the row moves. kGone if the table, or a partition that it reads, is renamed or replaced, or
// the table dropped.
Result<ReadOutcome> Read(store::Session& session, const Plan& plan, const ReadOptions& options,
                         RowSink sink);

}  // namespace sheaf::table
