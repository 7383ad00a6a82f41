#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "store/copy/copy_task.h"

// Taking a copy's moment back to an earlier time. For each item that has changed since then, the
// old image of its first change becomes a private row of the copy, which hides the moment's own.
// A transaction counts as a whole, by its first stamp.
namespace sheaf::store {

engine::KeyRange RewoundRowsOf(std::uint64_t copy);

// Refuses a directory whose schema was written after `at`, which no feed shows.
Status CheckSchemaUnchanged(engine::PointReader& reader, PathView path, const Directory& directory,
                            Nanos at);

// Undoes some more changes, and commits that with the task. `moment` gives the table's partitions.
// kInvalidArgument, with the cause, at a change that cannot be undone.
Status RewindMore(Session& session, engine::Reader& moment, CopyTask& task);

// Reads items as the copy's private rows in `rewound` give them, and all else from `moment`. It
// refers to both, and scans forward only.
std::unique_ptr<engine::Reader> OpenRewound(engine::Reader& moment, engine::Reader& rewound,
                                            std::uint64_t copy);

}  // namespace sheaf::store
