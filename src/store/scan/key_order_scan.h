#pragma once

#include <span>
#include <string_view>

#include "store/scan/ordered_runs.h"

// Reading the items that an index finds in the order of their own keys. A write can move an entry
// past a reader of the index, but it cannot move the item.
//
// A marker holds no state, so each step passes over all the entries that the filter allows, in one
// snapshot, and keeps those whose items come next. Once they are too many for that, the rest of the
// read scans the items themselves.
namespace sheaf::store {

// Whether `marker` is from such a step.
bool IsKeyOrderMarker(std::string_view marker);

// One step in one directory, whose index is ready and has these runs for the scan.
Result<ScanPage> ScanInKeyOrder(Session& session, engine::Reader& reader, const OrderedScan& scan,
                                const Table& table, std::span<const OrderedRun> runs,
                                DirectorySink sink);

}  // namespace sheaf::store
