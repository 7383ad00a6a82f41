#pragma once

#include <map>
#include <mutex>

#include "base/limits.h"
#include "base/result.h"
#include "base/thread_pool.h"

namespace sheaf::frames {

// Each call has a thread from its arrival, and goes to the runtime's workers only once it is
// authenticated. A new call that finds the pool full evicts the oldest unauthenticated one, so
// clients without a key cannot block others by stalling. Safe to use from any thread.
class CallPool {
 public:
  using Place = std::uint64_t;
  // Makes an unauthenticated call end soon. It must neither wait nor use the pool.
  using Eviction = std::function<void(const Error&)>;

  // kUnavailable if there are too many calls that have shown a key.
  Status Submit(std::function<void(Place)> call, Eviction evict);
  // Once it returns, the call's Eviction will not run. kUnavailable if it has.
  Status Keep(Place place);

 private:
  static constexpr std::size_t kThreads = limits::kFramesCalls + limits::kWaitingFramesCalls;

  static Failure NoPlace();

  std::mutex mutex_;
  std::map<Place, Eviction> calls_;  // The oldest first. Keep clears the Eviction.
  Place last_place_ = 0;
  std::size_t unfinished_ = 0;  // Those calls, and the evicted ones that have not ended yet.
  ThreadPool threads_{kThreads};
};

}  // namespace sheaf::frames
