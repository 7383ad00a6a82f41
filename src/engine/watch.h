#pragma once

#include <cstdint>
#include <functional>

namespace sheaf::engine {

// Something that transactions write and readers wait for. Two topics meet if they have one id, and
// a bit of `parts` in common.
struct Topic {
  std::uint64_t id = 0;
  std::uint64_t parts = UINT64_MAX;
};

// Waits for one event without a thread. It may fire early, so its owner looks again. Destroying it
// ends the wait, and it must not outlive its engine.
class Watch {
 public:
  virtual ~Watch() = default;

  // Calls `then` once, on any thread, when the watch has fired. That must not call the engine.
  virtual void WhenFired(std::function<void()> then) = 0;
};

}  // namespace sheaf::engine
