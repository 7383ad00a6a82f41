#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/path.h"

namespace sheaf::store {

// A secondary index, as its table's definition holds it. The table's partitions inherit it.
struct IndexDef {
  // The numbers are stored. Writers keep an index unless it has failed, and readers need it ready.
  enum class State : std::uint8_t { kBuilding, kReady, kFailed };

  std::string name;
  std::vector<std::string> key;  // Empty in a local index, whose key is the row group.
  std::vector<std::string> sorting_key;
  std::vector<std::string> include;
  bool includes_all = false;
  // No two items may have the same values in all of `key` and `sorting_key`.
  bool is_unique = false;
  // Whether its build passes over the items whose values are too long for it, rather than fail.
  // It is not unique.
  bool skips_long_keys = false;

  // It is drawn as a directory's is, and anew for each build, so no entry outlives its build.
  std::uint64_t id = 0;
  State state = State::kBuilding;
  std::string cause;         // Why it failed.
  bool lacks_items = false;  // Its build passed over some, so a plan cannot rely on it.

  bool is_local() const { return key.empty(); }
  bool is_kept() const { return state != State::kFailed; }
  // Whether the column is in `key` or in `sorting_key`.
  bool OrdersBy(std::string_view column) const;
  // The same, or in `include`.
  bool Mentions(std::string_view column) const;
};

using Indexes = std::vector<IndexDef>;
// Null for none.
using SharedIndexes = std::shared_ptr<const Indexes>;

// Refuses a bad name or bad columns.
Status CheckIndexDef(const IndexDef& index);

// A unique index holds within each directory, so it refuses to go without a partition column.
Status CheckUniqueAcross(const IndexDef& index, std::string_view partition_column);
// The same for the columns of the partitions that `directory` is or lies in.
Status CheckUniqueIn(const IndexDef& index, PathView directory);

// The table that a directory is, or is a partition of.
PathView TableAround(PathView directory);

void AppendIndexes(std::string& out, std::span<const IndexDef> indexes);
// kStorage if they are damaged.
Result<SharedIndexes> DecodeIndexes(std::string_view bytes);

}  // namespace sheaf::store
