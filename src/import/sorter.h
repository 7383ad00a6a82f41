#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <future>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "import/file.h"

namespace sheaf::importing {

// Sorts any number of values by their keys, and keeps those of one key in order. Memory stays flat:
// another thread sorts each full run into a scratch file, and the runs are merged at the end.
class Sorter {
 public:
  // It needs no scratch file until it is given more after this many bytes.
  static constexpr std::size_t kRunBytes = 4 * limits::kMiB;

  Sorter() = default;
  Sorter(const Sorter&) = delete;

  Status Add(std::string_view key, std::string_view value);
  // What it holds, with eight bytes more for each value.
  std::uint64_t bytes() const { return bytes_; }

  // Visits what it holds in order, until the visitor fails. It is then empty.
  Status Drain(absl::FunctionRef<Status(std::string_view key, std::string_view value)> visit);

 private:
  Status Spill();
  Status AwaitSpill();

  std::string filling_;
  std::uint64_t bytes_ = 0;

  // These four are the other thread's until `spill_` has ended.
  std::string spilling_;
  std::string sorted_;
  std::optional<File> runs_;
  std::vector<std::uint64_t> run_ends_;
  // Last, since its destructor waits for that thread.
  std::future<Status> spill_;
};

}  // namespace sheaf::importing
