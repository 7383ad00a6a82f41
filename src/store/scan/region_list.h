#pragma once

#include <vector>

#include "store/scan/regions.h"

namespace sheaf::store {

// The regions that DescribeTable gives, with no sizes. Estimating those steps through every row
// that was written lately.
Result<std::vector<Region>> ListRegions(Session& session, PathView table);

}  // namespace sheaf::store
