#pragma once

#include <vector>

#include "engine/engine.h"
#include "store/keys/key_codec.h"
#include "store/scan/scan.h"

namespace sheaf::store {

// Sorted, disjoint, and none of them empty.
using Ranges = std::vector<engine::KeyRange>;

// The rows that a scan has to look at. It refers to the spec's filter.
struct ScanPlan {
  Ranges positions;
  // Within each group. They never include its private rows.
  Ranges suffixes;
  // Decided once a group, from its key alone.
  expr::Condition group_terms;
  // Whether `positions` names groups or items, rather than a range of the table.
  bool names_groups = false;
};

Result<ScanPlan> PlanScan(const KeyCodec& codec, const ScanSpec& spec);

// All of a table's items within `positions`.
ScanPlan PlanRange(engine::KeyRange positions);

}  // namespace sheaf::store
