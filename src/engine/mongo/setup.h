#pragma once

#include "engine/mongo/cluster.h"

namespace sheaf::engine::mongo {

// Checks that the deployment can hold a store, and makes its database one unless it is. A store of
// a newer format is refused, untouched, and so is one that a server of format 1 is using. Any other
// is raised to kFencedFormat. Any number of processes may call it at once.
Result<Topology> SetUp(Cluster& cluster, int newest_format);

// Checks, and changes nothing, that the database is a store of a known format.
Status RequireStore(Cluster& cluster, int newest_format);

}  // namespace sheaf::engine::mongo
