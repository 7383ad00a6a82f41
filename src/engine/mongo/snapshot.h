#pragma once

#include <memory>

#include "engine/mongo/reads.h"

namespace sheaf::engine::mongo {

// Finds at the cluster time `time`, or else at any time from then on.
Finder FindAt(Cluster& cluster, const bson_value_t& time, bool is_fixed);

// A reader that several threads may use, if they may use `find`. It serves expected scans from
// finds that each cover more of them than the last, for as long as they turn out to be small.
std::unique_ptr<Reader> OpenReader(Finder find);

}  // namespace sheaf::engine::mongo
