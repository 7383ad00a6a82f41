#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <stop_token>
#include <utility>

namespace sheaf {

// Lets one thread end another's pause. A ring that comes between pauses ends the next.
class Alarm {
 public:
  void Ring() {
    const std::lock_guard lock(mutex_);
    has_rung_ = true;
    rung_.notify_one();
  }

  // Sleeps for up to `duration`. Returns false as soon as a stop is requested.
  bool Pause(std::chrono::nanoseconds duration, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    rung_.wait_for(lock, stop, duration, [&] { return std::exchange(has_rung_, false); });
    return !stop.stop_requested();
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any rung_;
  bool has_rung_ = false;
};

// The same where nobody can ring.
inline bool Pause(std::chrono::nanoseconds duration, const std::stop_token& stop) {
  return Alarm().Pause(duration, stop);
}

}  // namespace sheaf
