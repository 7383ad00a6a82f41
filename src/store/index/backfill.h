#pragma once

#include <cstdint>
#include <string>

#include "store/catalog/table.h"
#include "store/store.h"

namespace sheaf::store {

// Null unless it is building.
const IndexDef* BuildingIndex(const Table& table, std::uint64_t id);

// Some neighbouring items of one directory.
struct BackfillChunk {
  PathView path;
  std::uint64_t directory = 0;
  std::uint64_t index = 0;
  std::string first_key;  // Or a lower one.
  std::uint64_t most_rows = 0;
};

struct Backfilled {
  std::uint64_t rows = 0;
  std::string next_key;  // Past the directory's items, if none is left.
};

// Puts the entries of the chunk's items, each while the item's group is held, in bounded memory.
//   kGone, kNotFound:  the directory has moved, or the index is no longer building.
//   kInvalidArgument:  an item does not fit the index.
Result<Backfilled> Backfill(Session& session, const BackfillChunk& chunk);

}  // namespace sheaf::store
