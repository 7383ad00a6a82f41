#pragma once

#include <condition_variable>
#include <mutex>

#include "base/limits.h"
#include "base/result.h"
#include "base/thread_pool.h"

namespace sheaf::frames {

// Each call has a thread from its arrival, and takes one of the few turns only once it has shown a
// key. So strangers who stall hold up nobody. Safe to use from any thread.
class CallPool {
 public:
  // kUnavailable if there are too many calls.
  Status Submit(std::function<void()> call) {
    {
      const std::lock_guard lock(mutex_);
      if (calls_ == kThreads) {
        return Fail(Code::kUnavailable, "the server has its limit of {} Frames calls; try again",
                    kThreads);
      }
      ++calls_;
    }
    threads_.Submit([this, call = std::move(call)](std::size_t) {
      call();
      const std::lock_guard lock(mutex_);
      --calls_;
    });
    return {};
  }

  // Waits for a turn, and runs `work` in it.
  Status InTurn(const auto& work) {
    std::unique_lock lock(mutex_);
    turn_ended_.wait(lock, [this] { return turns_ < limits::kFramesCalls; });
    ++turns_;
    lock.unlock();
    Status outcome = work();
    lock.lock();
    --turns_;
    turn_ended_.notify_one();
    return outcome;
  }

 private:
  static constexpr std::size_t kThreads = limits::kFramesCalls + limits::kWaitingFramesCalls;

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  std::size_t calls_ = 0;
  std::size_t turns_ = 0;
  ThreadPool threads_{kThreads};
};

}  // namespace sheaf::frames
