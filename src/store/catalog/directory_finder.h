#pragma once

#include <cstdint>

#include "model/path.h"
#include "store/catalog/table.h"
#include "store/store.h"

namespace sheaf::store {

// For a holder of the gate, in a background job: resolves the directory of this id, and sets
// `path`, to which the result refers. The table is missing if no path leads to it.
//
// No row gives a directory's name, so finding that takes a listing of its parent. The session then
// remembers all the names there, and `path` is tried first unless it is empty.
Result<Table> ResolveById(Session& session, std::uint64_t id, Path& path);

}  // namespace sheaf::store
