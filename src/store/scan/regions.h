#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "model/path.h"
#include "model/value.h"
#include "store/store.h"

// A region is a range of a table's groups. Only the boundaries are stored, so regions have no gaps
// or overlaps, and changing them moves no item. A missing table is kNotFound.
namespace sheaf::store {

struct Region {
  // Opaque, URL-safe text; empty at the table's ends.
  std::string start;
  std::string end;
  std::uint64_t bytes = 0;  // An estimate.
  bool oversized = false;   // It is too large, and one group.
};

struct TableDescription {
  std::optional<std::int64_t> time_to_live;  // The default that applies, its own or inherited.
  std::vector<Region> regions;               // In key order; at least one.
};

Result<TableDescription> DescribeTable(Session& session, PathView table);

// Boundaries that cut any table into `parts`, from 1 to 64, with about as many groups in each.
// Returns parts + 1 of them, the first and the last being empty.
std::vector<std::string> EvenBoundaries(std::size_t parts);

// Puts a boundary just before a row group, where it stays until MergeRegions removes it.
Status SplitRegion(Session& session, PathView table, const Value& sharding_key);
// Removes the boundaries between two existing ones.
Status MergeRegions(Session& session, PathView table, std::string_view start, std::string_view end);

// Splits the table's large regions and merges its small ones. Returns whether it changed any, in
// which case there may be more to do.
Result<bool> BalanceRegions(Session& session, std::uint64_t table);

// The rows that go when the table does.
engine::KeyRange BoundaryRowsOf(std::uint64_t table);

}  // namespace sheaf::store
