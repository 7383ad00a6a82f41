#pragma once

#include <memory>
#include <vector>

#include "engine/mongo/reads.h"

namespace sheaf::engine::mongo {

// It reads in batches, each a find of its own, so MongoDB keeps nothing open for it.
std::unique_ptr<Cursor> OpenCursor(Finder find, KeyRange range, Direction direction);

// Over `rows` alone, which lie in `reply` and are in ascending order.
std::unique_ptr<Cursor> OpenCursor(std::shared_ptr<const Document> reply, std::vector<Field> rows,
                                   Direction direction);

}  // namespace sheaf::engine::mongo
