#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "store/catalog/table.h"
#include "store/scan/scan.h"

// Scanning a table's rows: the items of its directory and of all its partitions, less schema files.
namespace sheaf::store {

// Spells a row for the reply. `partition` is its directory's path from the table, such as
// "year=2024/month=3", and is empty for the table's own directory.
using RowEncoder = absl::FunctionRef<std::string(const ItemView&, std::string_view partition)>;

struct TablePage {
  std::vector<std::string> rows;
  // Empty if no row is left. The rows that are left may all fail the filter.
  std::string next_marker;
  std::uint64_t rows_read = 0;
};

// Reads one page from one snapshot: at most `limit` rows unless that is 0, in about kPageBytes.
// The budget may end it early, even without a row.
// The spec's order and its limit for each group hold for a sharding key across all partitions.
// A missing table is kNotFound. A marker is kGone if its table has since been renamed, dropped or
// replaced, or the partition of its last row replaced.
Result<TablePage> ScanTable(Session& session, PathView table, const ScanSpec& spec,
                            std::uint64_t limit, RowEncoder encode);

// Whether the directory itself holds a live row.
Result<bool> HoldsRows(Session& session, engine::Reader& reader, const Table& table);

// Refuses to read a row group from a directory that has partitions, where its rows may lie.
Status RequireNoPartitions(engine::Reader& reader, const Table& table);

}  // namespace sheaf::store
