#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/result.h"

namespace sheaf::engine {

enum class SessionMode : std::uint8_t {
  kNonBlocking,  // For an event loop: a call fails with kWouldBlock instead of waiting.
  kBlocking,     // Waits for locks, the disk and the network.
  kBackground,   // Blocking, and its scans leave the caches alone.
};

// A shared lock across every process that uses the engine. Passing is cheap, and many pass at once.
// Closing is rare, and waits until all who passed have left. A thread holds it at most once, and
// never waits for it while it holds a group.
class Gate {
 public:
  struct Release {
    bool closed = false;
    void operator()(Gate* gate) const { gate->Leave(closed); }
  };
  using Hold = std::unique_ptr<Gate, Release>;

  virtual ~Gate() = default;

  // Null if that would mean waiting.
  Hold TryPass() { return Hold(TryEnter() ? this : nullptr); }

  Result<Hold> Pass(SessionMode mode) {
    SHEAF_TRY(Enter(mode));
    return Hold(this);
  }

  Result<Hold> Close(SessionMode mode) {
    if (mode == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    SHEAF_TRY(EnterAlone());
    return Hold(this, {.closed = true});
  }

  // It rises with every closing, before anyone passes again, and may rise at other times too. So
  // what only a closer changes can be cached for as long as a holder sees the same epoch.
  std::uint64_t epoch() const { return epoch_.load(std::memory_order_acquire); }

 protected:
  void BeginEpoch() { ++epoch_; }

 private:
  virtual bool TryEnter() = 0;
  virtual Status Enter(SessionMode mode) = 0;
  virtual Status EnterAlone() = 0;
  virtual void Leave(bool closed) = 0;

  std::atomic<std::uint64_t> epoch_ = 0;
};

}  // namespace sheaf::engine
