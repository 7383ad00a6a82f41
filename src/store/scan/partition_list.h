#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "store/store.h"

// A table's partitions, as one view of the store has them.
namespace sheaf::store {

struct Partition {
  std::string path;  // From the table; empty for its own directory.
  std::uint64_t id = 0;

  auto operator<=>(const Partition&) const = default;
};

// The partitions directly inside `parent`, or the first `most` of them.
Result<std::vector<Partition>> PartitionsIn(engine::Reader& reader, const Partition& parent,
                                            std::size_t most = SIZE_MAX);

// The table's own directory and all its partitions, in order of path.
Result<std::vector<Partition>> AllPartitions(Session& session, engine::Reader& reader,
                                             std::uint64_t table);

// Tells the reader that this range of each is about to be scanned.
void ExpectInEach(engine::Reader& reader, std::span<const Partition> partitions,
                  absl::FunctionRef<engine::KeyRange(std::uint64_t id)> range_in);

}  // namespace sheaf::store
