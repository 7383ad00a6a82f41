#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "store/catalog/table.h"
#include "store/scan/scan.h"

// Reading the rows of an unpartitioned declared table in the order of its keys or of an index, from
// a place that is given by values and not by a marker.
namespace sheaf::store {

struct KeyBound {
  Value value;
  bool is_inclusive = true;
};

// The columns are the table's two keys; or its key and a local index's sorting columns; or all of a
// global index's. All values here are scalars.
struct KeyScan {
  const IndexDef* index = nullptr;  // One of the table's, or null.

  // The values of the first columns, which include the whole key and not the last sorting column.
  // Empty for all the keys of a segment, in an order that never changes.
  std::span<const Value> equal;
  // What the next column may hold. Rows that lack it are left out.
  std::optional<KeyBound> lower;
  std::optional<KeyBound> upper;
  std::optional<Value> prefix;  // A string or a blob.

  // As in ScanSpec.
  std::uint32_t segment = 0;
  std::uint32_t total_segments = 1;
  bool reverse = false;

  // Null, or the keys and the index's columns of a row to start after. That need not exist, but is
  // kInvalidArgument if the scan could not have it.
  const AttributesView* after = nullptr;
  // As in OrderedScan.
  std::optional<std::span<const std::string_view>> attributes;
  std::uint64_t expected_rows = 0;
};

// Gives `sink` the live rows until it has enough. They may lack their names. It takes a new
// snapshot for each step. kGone if the path no longer names the table, or the index is not ready.
Status ScanByKey(Session& session, const Table& table, const KeyScan& scan, ItemSink sink);

// About how much of the table, from 0 to 1, a scan of all of it has read when it comes to the row
// that has the keys in `row`.
Result<double> ShareBefore(Session& session, const Table& table, const AttributesView& row);

}  // namespace sheaf::store
