#pragma once

#include "store/catalog/table.h"
#include "store/store.h"

// What a feed shows of partitions that come or go as a whole. Each function is for the transaction
// that changes the catalog, while the gate is closed, and does nothing unless the directory is a
// partition of a table that has a feed.
namespace sheaf::store {

// For one that is dropped, replaced or renamed: a change of the kind kDrop.
Status RecordDeparture(Session& session, engine::Transaction& transaction, const Table& partition);

// For a directory that a rename puts at `place`, which is resolved: an insert for each of its
// items. If they are too many for one transaction, the feed starts afresh instead, which tells its
// readers.
Status RecordArrival(Session& session, engine::Transaction& transaction, const Table& place,
                     std::uint64_t directory);

}  // namespace sheaf::store
