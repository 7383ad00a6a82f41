#pragma once

#include <absl/functional/function_ref.h>

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/watch.h"

namespace sheaf::engine {

// The watches of an engine that have not fired, each under a number: a topic's id, or a stamp.
// Firing an empty list takes no lock. Safe to use from any thread.
class WatchList {
 public:
  std::unique_ptr<Watch> Add(std::uint64_t number, std::uint64_t parts = UINT64_MAX);
  bool empty() const { return size_ == 0; }

  void Fire(const Topic& topic);
  void FireUpTo(std::uint64_t number);
  void FireAll() { FireUpTo(UINT64_MAX); }
  void FireIf(absl::FunctionRef<bool(std::uint64_t number)> is_due);

 private:
  class Entry;
  using Entries = std::multimap<std::uint64_t, Entry*>;

  void FireAmong(std::uint64_t first, std::uint64_t last,
                 absl::FunctionRef<bool(std::uint64_t number, std::uint64_t parts)> is_due);

  std::mutex mutex_;
  Entries entries_;
  std::atomic<std::size_t> size_ = 0;
};

// Adds `topic` to `topics`, in which each id stays unique.
void MergeTopic(std::vector<Topic>& topics, const Topic& topic);

}  // namespace sheaf::engine
