#pragma once

#include <rocksdb/db.h>

#include "engine/rocks/range_cache.h"

namespace sheaf::engine::rocks {

// A forward cursor on the snapshot of `options`. It reads from `cache` where it can, and offers it
// the rest. It refers to `options`.
std::unique_ptr<Cursor> OpenCachedCursor(rocksdb::DB& db, const rocksdb::ReadOptions& options,
                                         RangeCache& cache, KeyRange range);
// The same in reverse.
std::unique_ptr<Cursor> OpenReverseCachedCursor(rocksdb::DB& db,
                                                const rocksdb::ReadOptions& options,
                                                RangeCache& cache, KeyRange range);

}  // namespace sheaf::engine::rocks
