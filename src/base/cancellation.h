#pragma once

#include <atomic>
#include <cstdint>

#include "base/result.h"

namespace sheaf {

// Tells long work to stop. One thread raises it, and those that work check it as they go.
class Cancellation {
 public:
  enum class Reason : std::uint8_t { kNone, kClientLeft, kTimeIsUp, kServerStops };

  void Raise(Reason reason) { reason_.store(reason, std::memory_order_relaxed); }
  void Clear() { Raise(Reason::kNone); }

  Status Check() const {
    const Reason reason = reason_.load(std::memory_order_relaxed);
    if (reason == Reason::kNone) [[likely]] {
      return {};
    }
    if (reason == Reason::kClientLeft) {
      return Fail(Code::kUnavailable, "the client closed its connection before the reply");
    }
    if (reason == Reason::kServerStops) return Fail(Code::kUnavailable, "the server is stopping");
    return Fail(Code::kTooLarge,
                "the request worked for longer than the server's --request-timeout; narrow it by "
                "key, divide it into segments or splits, send fewer rows or operations at a time, "
                "or raise that setting");
  }

 private:
  std::atomic<Reason> reason_ = Reason::kNone;
};

}  // namespace sheaf
