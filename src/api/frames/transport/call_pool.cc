#include "api/frames/transport/call_pool.h"

#include <algorithm>

namespace sheaf::frames {

Status CallPool::Submit(std::function<void(Place)> call, Eviction evict) {
  const std::lock_guard lock(mutex_);
  if (calls_.size() == kThreads) {
    const auto victim =
        std::ranges::find_if(calls_, [](const auto& held) { return held.second != nullptr; });
    // Those that were evicted still need a thread to end on.
    if (victim == calls_.end() || unfinished_ >= 2 * kThreads) return NoPlace();
    victim->second(NoPlace().value());
    calls_.erase(victim);
  }
  calls_.emplace(++last_place_, std::move(evict));
  ++unfinished_;
  threads_.Submit([this, call = std::move(call), place = last_place_](std::size_t) {
    call(place);
    const std::lock_guard ending(mutex_);
    calls_.erase(place);
    --unfinished_;
  });
  return {};
}

Status CallPool::Keep(Place place) {
  const std::lock_guard lock(mutex_);
  const auto held = calls_.find(place);
  if (held == calls_.end()) return NoPlace();
  held->second = nullptr;
  return {};
}

Failure CallPool::NoPlace() {
  return Fail(Code::kUnavailable, "the server has its limit of {} Frames calls; try again",
              kThreads);
}

}  // namespace sheaf::frames
