#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "store/store.h"
#include "table/plan/plan.h"

namespace sheaf::table {

struct SplitPlan {
  // These count the innermost partitions; a table with none counts as one.
  std::uint64_t partitions_total = 0;
  std::uint64_t partitions_read = 0;
  // For ReadOptions::split. At least one; disjoint and complete, whatever regions do later.
  std::vector<std::string> splits;
};

// Divides a plan's work into at most `max_splits` parts of about one size, and reads no items.
// With 0, there is one for each region or, unless it is a full scan, each partition. An
// ordered plan has just one.
Result<SplitPlan> Split(store::Session& session, const Plan& plan, std::size_t max_splits);

}  // namespace sheaf::table
