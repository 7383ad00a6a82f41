#pragma once

#include <atomic>
#include <chrono>

namespace sheaf {

// Whether the process is serving requests that are short enough for its event loops. A long scan
// yields its core only then, or it would mostly give way to other programs. Safe from any thread.
class ShortRequests {
 public:
  using Time = std::chrono::steady_clock::time_point;

  void Note(Time arrived) {
    // Most calls then write nothing, so the loops do not fight over the cache line.
    if (!AreWithin(kRecent / 4, arrived)) last_.store(arrived, std::memory_order_relaxed);
  }
  bool AreRecent(Time now) const { return AreWithin(kRecent, now); }

 private:
  static constexpr std::chrono::milliseconds kRecent{40};

  bool AreWithin(Time::duration time, Time now) const {
    return now < last_.load(std::memory_order_relaxed) + time;
  }

  std::atomic<Time> last_;
};

inline ShortRequests short_requests;

}  // namespace sheaf
