#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "import/file.h"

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

// Finds equal keys among any number of rows, by their 64-bit hashes. Memory stays flat: sorted runs
// go to a scratch file, 16 bytes a row, and are merged at the end.
class DuplicateFinder {
 public:
  Status Add(std::uint64_t key_hash, std::int64_t line);
  Result<Duplicates> Finish();

 private:
  struct Entry {
    std::uint64_t hash;
    std::int64_t line;
    auto operator<=>(const Entry&) const = default;
  };

  Status Spill();

  std::vector<Entry> run_;
  std::optional<File> runs_;
};

}  // namespace sheaf::importing
