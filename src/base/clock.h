#pragma once

#include <cstdint>

namespace sheaf {

// Nanoseconds since 1970 UTC.
using Nanos = std::int64_t;
inline constexpr Nanos kNanosPerSecond = 1'000'000'000;

// The wall clock, which may step backwards. Safe to use from any thread.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Nanos Now() const = 0;
};

const Clock& SystemClock();

}  // namespace sheaf
