#pragma once

#include <cstdint>
#include <mutex>
#include <set>

namespace sheaf::store {

// The uploads and hidden tables that are under way in this process. Safe to use from any thread.
class LiveUploads {
 public:
  void Add(std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    ids_.insert(id);
  }
  void Remove(std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    ids_.erase(id);
  }
  bool Contains(std::uint64_t id) const {
    const std::lock_guard lock(mutex_);
    return ids_.contains(id);
  }

 private:
  mutable std::mutex mutex_;
  std::set<std::uint64_t> ids_;
};

}  // namespace sheaf::store
