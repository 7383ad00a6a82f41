#pragma once

#include <condition_variable>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "base/waiting.h"

namespace sheaf::engine::rocks {

// One lock for each group, which exists only while it is held. Waiters get it in the order in which
// they came, and no group ever waits for another. Safe to use from any thread.
class GroupLocks {
 public:
  // Holds a set of groups. All take them in one order, so none deadlocks.
  class Holder {
   public:
    // Sorts `groups`, which must outlive it.
    Holder(GroupLocks& locks, std::vector<std::string_view>& groups);
    Holder(const Holder&) = delete;
    ~Holder();

    void Lock(WaitObserver* observer);
    // False if a group's holder does not let go within microseconds.
    bool TryLock();

   private:
    GroupLocks& locks_;
    std::span<const std::string_view> groups_;
    std::size_t held_ = 0;
  };

 private:
  static constexpr std::size_t kShards = 1024;

  struct Waiter {
    std::string_view group;
    Waiter* next = nullptr;
    bool is_granted = false;
    std::condition_variable granted;
  };
  struct HeldGroup {
    std::string_view group;  // The holder's bytes.
    Waiter* first = nullptr;
    Waiter* last = nullptr;
  };
  struct alignas(64) Shard {
    std::mutex mutex;
    std::vector<HeldGroup> held;
  };

  Shard& ShardOf(std::string_view group);
  bool TryLock(std::string_view group);
  void Lock(std::string_view group);
  void Unlock(std::string_view group);

  std::vector<Shard> shards_{kShards};
};

}  // namespace sheaf::engine::rocks
