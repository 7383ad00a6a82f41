#pragma once

#include <map>
#include <memory>
#include <memory_resource>
#include <string>

#include "engine/engine.h"

namespace sheaf::engine {

// A transaction's writes before it commits.
struct PendingWrite {
  std::pmr::string value;
  bool deletes = false;
  bool appends = false;  // See Transaction::Append.
};
using PendingWrites = std::pmr::map<std::pmr::string, PendingWrite, std::less<>>;

// Replaces any earlier write of the key.
void RecordWrite(PendingWrites& writes, std::string_view key, std::string_view value, bool deletes);
void RecordAppend(PendingWrites& writes, std::string_view key, std::string_view value);

// The rows of `stored`, a new cursor over `range`, as `writes` would leave them.
std::unique_ptr<Cursor> Overlay(std::unique_ptr<Cursor> stored, const PendingWrites& writes,
                                KeyRange range, Direction direction);

}  // namespace sheaf::engine
