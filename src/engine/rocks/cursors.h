#pragma once

#include <rocksdb/db.h>

#include <memory>
#include <string>

#include "engine/engine.h"

namespace sheaf::engine::rocks {

Status ToStatus(const rocksdb::Status& status);

// The group that holds all of the range; empty if there is none.
std::string_view SoleGroupOf(const KeyRange& range);

std::unique_ptr<Cursor> OpenCursor(rocksdb::DB& db, rocksdb::ReadOptions options, KeyRange range,
                                   Direction direction);

}  // namespace sheaf::engine::rocks
