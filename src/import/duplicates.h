#pragma once

#include <cstdint>
#include <vector>

#include "import/sorter.h"

namespace sheaf::importing {

struct Duplicates {
  struct Example {
    std::int64_t line = 0;
    std::int64_t earlier_line = 0;
    auto operator<=>(const Example&) const = default;
  };

  // The rows whose key an earlier row has, and the first few of them.
  std::int64_t count = 0;
  std::vector<Example> examples;
};

// Finds equal keys among any number of rows, by their 64-bit hashes. Lines must ascend.
class DuplicateFinder {
 public:
  Status Add(std::uint64_t key_hash, std::int64_t line);
  Result<Duplicates> Finish();

 private:
  Sorter lines_;
};

}  // namespace sheaf::importing
