#pragma once

#include <string>
#include <vector>

#include "store/catalog/directory.h"

namespace sheaf::store {

// A directory, with its entry as it is stored.
struct TreeEntry {
  std::string key;
  std::string row;
  Directory directory;
};

// All that lie below `root`, in no order. It takes one scan, or at most three however many they
// are, of which two then read all entries of the container.
Result<std::vector<TreeEntry>> ReadSubdirectories(engine::Reader& reader, std::uint64_t root);

}  // namespace sheaf::store
