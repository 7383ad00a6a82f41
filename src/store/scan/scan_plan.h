#pragma once

#include <optional>
#include <set>
#include <string>

#include "engine/engine.h"
#include "store/keys/key_codec.h"
#include "store/scan/key_ranges.h"
#include "store/scan/scan.h"

namespace sheaf::store {

// The rows that a scan has to look at. It refers to the spec's filter. Its ranges are sorted
// and disjoint, and none is empty.
struct ScanPlan {
  Ranges positions;
  // Within each group. They never include its private rows.
  Ranges suffixes;
  // Decided once a group, from its key alone.
  expr::Condition group_terms;
  // Whether `positions` names groups or items, rather than a range of the table.
  bool names_groups = false;
  // The size of the sharding key in a named table's names, if the spec has one.
  std::optional<std::size_t> key_bytes;

  // The keys from its first position to its last, of which it must have some.
  engine::KeyRange BoundsIn(std::uint64_t table) const;
};

Result<ScanPlan> PlanScan(const KeyCodec& codec, const ScanSpec& spec);

// All of a table's items within `positions`.
ScanPlan PlanRange(engine::KeyRange positions);
// All the items of the row groups that have these labels.
ScanPlan PlanGroups(const std::set<std::string>& labels);

}  // namespace sheaf::store
