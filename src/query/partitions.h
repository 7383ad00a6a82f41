#pragma once

#include <string>
#include <vector>

#include "model/path.h"
#include "store/store.h"

// A table is a directory and, at any depth, its subdirectories named "attribute=value".
namespace sheaf::query {

// The table's own directory and then its partitions, each before those inside it.
// A missing table is kNotFound.
Result<std::vector<Path>> TableDirectories(store::Session& session, PathView table);

// The attributes that the table is partitioned by, outermost first, going by its first partition.
Result<std::vector<std::string>> PartitionAttributes(store::Session& session, PathView table);

}  // namespace sheaf::query
