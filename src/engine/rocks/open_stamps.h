#pragma once

#include <atomic>
#include <list>
#include <mutex>

#include "base/clock.h"

namespace sheaf::engine::rocks {

// The announced transactions that have not ended, each with a stamp below all of its own. Safe to
// use from any thread.
class OpenStamps {
 public:
  // One session's place in the list. It is reused, so that a transaction allocates nothing.
  class Slot {
   private:
    friend class OpenStamps;
    std::list<Nanos> spare_{0};  // Empty while its node is in the list.
    std::list<Nanos>::iterator node_ = spare_.begin();
  };

  explicit OpenStamps(const std::atomic<Nanos>& last_stamp) : last_stamp_(last_stamp) {}

  void Open(Slot& slot) {
    const std::lock_guard lock(mutex_);
    *slot.node_ = last_stamp_;
    floors_.splice(floors_.end(), slot.spare_);
  }
  void Close(Slot& slot) {
    const std::lock_guard lock(mutex_);
    slot.spare_.splice(slot.spare_.end(), floors_, slot.node_);
  }

  // No stamp up to this one is open, or will be.
  Nanos floor() const {
    const std::lock_guard lock(mutex_);
    return floors_.empty() ? last_stamp_.load() : floors_.front();
  }

 private:
  const std::atomic<Nanos>& last_stamp_;
  mutable std::mutex mutex_;
  std::list<Nanos> floors_;  // In order, since each was read under the mutex.
};

}  // namespace sheaf::engine::rocks
