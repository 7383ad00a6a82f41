#pragma once

#include <cstdint>
#include <optional>

#include "model/path.h"
#include "store/keys/key_codec.h"

namespace sheaf::store {

// What every reader and writer of a table follows. It lies in the directory's entry, and changes
// only while the gate is closed, so no operation sees two.
struct TableDef {
  KeyLayout layout = KeyLayout::kNamed;
  // The default for its items, in seconds, where 0 is never.
  std::optional<std::int64_t> time_to_live;
};

// What a directory may hold, so that background work can pass over the others. Never cleared.
enum Holds : std::uint8_t { kHoldsExpiring = 1, kHoldsFiles = 2 };

// A path, and what it named when it was resolved. The gate keeps that true, except that a missing
// table may come to exist, and that `holds` may gain bits.
struct Table {
  PathView path;
  std::uint64_t container = 0;
  std::uint64_t parent = 0;
  std::uint64_t id = 0;  // 0 if it is missing.
  std::uint8_t holds = 0;
  // With what a partition inherits. A missing table has the one that a write would give it.
  TableDef definition;

  bool exists() const { return id != 0; }
  KeyCodec codec() const { return {id, definition.layout}; }
};

}  // namespace sheaf::store
