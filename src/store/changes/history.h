#pragma once

#include <cstdint>

#include "store/catalog/table.h"
#include "store/changes/feed_state.h"

// How far back a feed's old images can give a table's past. What the feed cannot undo is a *break*,
// of which its state keeps the latest.
namespace sheaf::store {

// These two are for a holder of the container's directories.

// Does nothing to a table without a feed.
Status NoteBreak(engine::Transaction& transaction, const TableDef& table, FeedState::Break cause);
// Notes a break if the directory, which keeps its id, has gone from one definition to another.
Status NoteRedefinition(engine::Transaction& transaction, const TableDef& before,
                        const TableDef& after);

// Whether rows are kept, indexed and expired alike under both. Tags, throughputs, a feed and an
// index's progress do not count.
bool HaveSameRules(const TableDef& before, const TableDef& after);

// Refuses, with the cause, a time at which the feed cannot give the table's items.
Status CheckCanRewind(engine::PointReader& reader, const Table& table, Nanos at, Nanos now);
// The error for a table that cannot be given as it was then, because of `cause` at the time `when`.
Failure CannotRewind(PathView table, Nanos at, std::string_view cause, Nanos when);

}  // namespace sheaf::store
