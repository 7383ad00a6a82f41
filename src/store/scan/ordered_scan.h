#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "store/index/index_seek.h"
#include "store/scan/scan.h"

// Reading rows through an index, or in the order of their sorting keys, by merging ranges.
namespace sheaf::store {

struct OrderedScan {
  // The table, or those of its directories that are to be read. One that is missing has no rows.
  std::span<const PathView> directories;
  const expr::Condition* filter = nullptr;

  // Null to read the items themselves, in order of the table's sorting key.
  const IndexSeek* seek = nullptr;
  // For that, and for a local index: the keys of the row groups, as ScanSpec::sharding_key has one.
  std::span<const std::string> sharding_keys;
  // For the items of a named table: bounds as in ScanSpec, of which an empty one is none.
  std::string_view sort_start;
  std::string_view sort_end;

  // The column for which `seek` has a PlaceInOrder. Empty for any order.
  std::string_view order_by;
  bool reverse = false;
  // Rows without a scalar in that column follow the others, so `reverse` puts them first, unless
  // this is set.
  bool missing_last = false;
  // For a seek in one directory, without `order_by`: see key_order_scan.h. A marker keeps the
  // choice of its first step.
  bool in_key_order = false;

  // All that the filter and the sink read of an item, or nullopt for anything. An item whose entry
  // covers those may come with nothing else.
  std::optional<std::span<const std::string_view>> attributes;

  std::uint64_t expected_rows = 0;  // How many the sink may take; 0 if that is unknown.
  std::string_view marker;          // The `next_marker` of the same scan; empty to start.
  ScanBudget budget;
};

// Takes an item, which lasts only for the call, and returns whether it wants another.
using DirectorySink = absl::FunctionRef<bool(const ItemView&, PathView directory)>;

// As Scan, but without schema files. kGone if the index is no longer ready.
Result<ScanPage> ScanInOrder(Session& session, const OrderedScan& scan, DirectorySink sink);

// The error for a read of an index that is no longer ready.
Failure IndexGone();

// Whether the table has a partition. A missing table is kNotFound.
Result<bool> HasPartitions(Session& session, PathView table);

}  // namespace sheaf::store
