#pragma once

#include <set>
#include <span>
#include <string>

#include "engine/mongo/cluster.h"
#include "engine/mongo/group_queue.h"

namespace sheaf::engine::mongo {

// The requests that the GroupQueue let through together. They run in order. No other unit of this
// server names any of their groups meanwhile.
struct WorkUnit {
  std::span<const std::string_view> groups;  // Sorted.
  std::span<Request* const> requests;        // Those that have no outcome yet.
  Time deadline;

  // What is known of the bodies before an attempt. Only speed depends on it.
  std::set<std::string> first_reads;
  std::size_t scans = 0;
  bool reads_outside = false;  // Rows outside `groups`.
  bool runs_alone = false;     // It asked too much of an attempt that it shared.

  // How many of `requests` the last attempt ran, and how it ended.
  std::size_t taken = 0;
  Status status;

  bool Names(std::string_view group) const;
};

// Learns what each body reads first, by running it until it needs an answer. That read fails with
// kRestart, and nothing that the body wrote is kept.
void Rehearse(WorkUnit& unit);

// A cursor that has failed so.
std::unique_ptr<Cursor> RestartingCursor();

}  // namespace sheaf::engine::mongo
