#include "engine/mongo/group_queue.h"

#include <algorithm>

#include "engine/mongo/cluster.h"

namespace sheaf::engine::mongo {

void GroupQueue::Run(Request& request, WaitObserver* waits, Executor execute) {
  using enum Waiter::State;
  Waiter waiter{request};
  std::unique_lock lock(mutex_);
  queue_.push_back(&waiter);
  Dispatch();
  // It begins under the mutex, and so before any other thread can run the body.
  std::optional<ScopedWait> wait;
  if (waiter.state != kLeading) wait.emplace(waits);
  if (!waiter.wake.wait_until(lock, DefaultDeadline(), [&] { return waiter.state != kQueued; })) {
    queue_.remove(&waiter);
    Dispatch();
    request.outcome = Busy();
    return;
  }
  waiter.wake.wait(lock, [&] { return waiter.state != kFollowing; });
  if (waiter.state == kDone) return;

  std::vector<Request*> batch = {&request};
  for (const Waiter* follower : waiter.followers) batch.push_back(&follower->request);
  lock.unlock();
  wait.reset();
  execute(batch);
  lock.lock();

  for (const std::string_view group : request.groups) busy_.erase(group);
  Dispatch();
  for (Waiter* follower : waiter.followers) {
    follower->state = kDone;
    follower->wake.notify_one();
  }
}

void GroupQueue::Dispatch() {
  // A request never overtakes an earlier one for any of its groups, so a request for many groups is
  // not starved.
  std::set<std::string_view> awaited;
  for (auto next = queue_.begin(); next != queue_.end();) {
    Waiter& leader = **next;
    const std::vector<std::string_view>& groups = leader.request.groups;
    if (std::ranges::any_of(groups, [&](std::string_view group) {
          return busy_.contains(group) || awaited.contains(group);
        })) {
      awaited.insert(groups.begin(), groups.end());
      ++next;
      continue;
    }
    busy_.insert(groups.begin(), groups.end());
    for (auto later = std::next(next); later != queue_.end();) {
      if (!std::ranges::includes(groups, (*later)->request.groups)) {
        ++later;
        continue;
      }
      (*later)->state = Waiter::State::kFollowing;
      leader.followers.push_back(*later);
      later = queue_.erase(later);
    }
    leader.state = Waiter::State::kLeading;
    leader.wake.notify_one();
    next = queue_.erase(next);
  }
}

}  // namespace sheaf::engine::mongo
