#pragma once

#include "base/json_writer.h"
#include "model/path.h"
#include "store/store.h"

namespace sheaf::v3io {

// Writes the array that DescribeTable has as `Indexes`.
Status WriteIndexes(store::Session& session, PathView table, JsonWriter& json);

}  // namespace sheaf::v3io
