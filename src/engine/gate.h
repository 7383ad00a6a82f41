#pragma once

#include <cstdint>
#include <memory>

#include "base/result.h"

namespace sheaf::engine {

enum class SessionMode : std::uint8_t {
  kImmediate,   // For an event loop: a call fails with kWouldBlock instead of waiting.
  kPatient,     // Waits for locks, the disk and the network.
  kBackground,  // Patient, and its scans leave the caches alone.
};

// A shared lock across every process that uses the engine. Passing is cheap, and many pass at once.
// Closing is rare, and waits until all who passed have left. A thread holds it at most once, and
// takes it before any group.
class Gate {
 public:
  struct Release {
    bool closed = false;
    void operator()(Gate* gate) const { gate->Leave(closed); }
  };
  using Hold = std::unique_ptr<Gate, Release>;

  virtual ~Gate() = default;

  Result<Hold> Pass(SessionMode mode) {
    SHEAF_TRY(Enter(mode));
    return Hold(this);
  }

  Result<Hold> Close(SessionMode mode) {
    if (mode == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
    SHEAF_TRY(EnterAlone());
    return Hold(this, {.closed = true});
  }

 private:
  virtual Status Enter(SessionMode mode) = 0;
  virtual Status EnterAlone() = 0;
  virtual void Leave(bool closed) = 0;
};

}  // namespace sheaf::engine
