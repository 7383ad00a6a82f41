#pragma once

#include "engine/mongo/cluster.h"

namespace sheaf::engine::mongo {

// Checks that the deployment can hold a store, and makes its database one unless it is. A store of
// another format is refused, untouched. Any number of processes may call it at once.
Status SetUp(Cluster& cluster, int format);

// Checks, and changes nothing, that the database is a store of this format.
Status RequireStore(Cluster& cluster, int format);

}  // namespace sheaf::engine::mongo
