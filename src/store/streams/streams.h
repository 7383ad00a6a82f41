#pragma once

#include <cstdint>

#include "base/metrics.h"
#include "model/path.h"
#include "store/catalog/table.h"
#include "store/store.h"

// V3IO's streams. A stream is a directory whose items "0", "1" and so on are its shards, each an
// ordered log of records. append.h writes them, and shard_reader.h reads them.
//
// Unless it says otherwise, a function on a stream fails with kNotFound if the path names nothing,
// and with kNotStream if it names a plain directory.
namespace sheaf::store {

// With its parents. kItemExists if any directory is there.
Status CreateStream(Session& session, PathView path, StreamDef definition);
Result<StreamDef> GetStream(Session& session, PathView path);
// kFewerShards if it has more already.
Status GrowStream(Session& session, PathView path, std::uint32_t shards);
// Removes it and all that it holds at once; the collector returns the space later.
Status DropStream(Session& session, PathView path);

// The definition of a resolved table that must be a stream.
Result<StreamDef> StreamOf(const Table& table);

// For the whole process.
inline metrics::Counter records_written;
inline metrics::Counter records_read;
inline metrics::Counter records_trimmed;

}  // namespace sheaf::store
