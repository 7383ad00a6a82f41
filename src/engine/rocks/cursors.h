#pragma once

#include <rocksdb/db.h>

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
};
using PendingWrites = std::pmr::map<std::pmr::string, PendingWrite, std::less<>>;

Status ToStatus(const rocksdb::Status& status);

// The group that holds all of the range; empty if there is none.
std::string_view SoleGroupOf(const KeyRange& range);

std::unique_ptr<Cursor> OpenCursor(rocksdb::DB& db, rocksdb::ReadOptions options, KeyRange range,
                                   Direction direction);

// The stored rows as `writes` would leave them.
std::unique_ptr<Cursor> OpenOverlaidCursor(rocksdb::DB& db, const PendingWrites& writes,
                                           KeyRange range, Direction direction);

}  // namespace sheaf::engine
