#include "engine/rocks/group_locks.h"

#include <algorithm>
#include <chrono>

#include "base/hash.h"
#include "base/metrics.h"

namespace sheaf::engine::rocks {
namespace {

// About what handing a request to another thread costs.
constexpr std::chrono::microseconds kLongestGroupSpin{30};

}  // namespace

GroupLocks::Holder::Holder(GroupLocks& locks, std::vector<std::string_view>& groups)
    : locks_(locks) {
  // The lowest keys go last. Those are the catalog's, which then never waits behind a busy item.
  std::ranges::sort(groups, std::greater());
  groups.erase(std::unique(groups.begin(), groups.end()), groups.end());
  groups_ = groups;
}

GroupLocks::Holder::~Holder() {
  while (held_ > 0) locks_.Unlock(groups_[--held_]);
}

void GroupLocks::Holder::Lock(WaitObserver* observer) {
  for (; held_ < groups_.size(); ++held_) {
    if (locks_.TryLock(groups_[held_])) continue;
    metrics::conflicts.Add();
    const ScopedWait wait(observer);
    locks_.Lock(groups_[held_]);
  }
}

bool GroupLocks::Holder::TryLock() {
  using std::chrono::steady_clock;
  for (; held_ < groups_.size(); ++held_) {
    if (locks_.TryLock(groups_[held_])) continue;
    metrics::conflicts.Add();
    const auto deadline = steady_clock::now() + kLongestGroupSpin;
    while (!locks_.TryLock(groups_[held_])) {
      if (steady_clock::now() >= deadline) return false;
    }
  }
  return true;
}

GroupLocks::Shard& GroupLocks::ShardOf(std::string_view group) {
  return shards_[Hash(group) % kShards];
}

bool GroupLocks::TryLock(std::string_view group) {
  Shard& shard = ShardOf(group);
  const std::lock_guard lock(shard.mutex);
  if (std::ranges::find(shard.held, group, &HeldGroup::group) != shard.held.end()) return false;
  shard.held.push_back({group});
  return true;
}

void GroupLocks::Lock(std::string_view group) {
  Shard& shard = ShardOf(group);
  std::unique_lock lock(shard.mutex);
  const auto held = std::ranges::find(shard.held, group, &HeldGroup::group);
  if (held == shard.held.end()) {
    shard.held.push_back({group});
    return;
  }
  Waiter waiter{group};
  Waiter*& link = held->first == nullptr ? held->first : held->last->next;
  link = held->last = &waiter;
  waiter.granted.wait(lock, [&] { return waiter.is_granted; });
}

void GroupLocks::Unlock(std::string_view group) {
  Shard& shard = ShardOf(group);
  const std::lock_guard lock(shard.mutex);
  HeldGroup& held = *std::ranges::find(shard.held, group, &HeldGroup::group);
  Waiter* const next = held.first;
  if (next == nullptr) {
    held = shard.held.back();
    shard.held.pop_back();
    return;
  }
  held.group = next->group;
  held.first = next->next;
  next->is_granted = true;
  next->granted.notify_one();
}

}  // namespace sheaf::engine::rocks
