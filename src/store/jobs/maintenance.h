#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "store/jobs/collector.h"
#include "store/store.h"

namespace sheaf::store {

// Runs the collector and balances regions on a thread of its own, until it is destroyed. Searching
// for work takes about a hundredth of a core at most, and next to nothing while the store is idle.
class Maintenance {
 public:
  explicit Maintenance(Store& store, std::chrono::milliseconds period = std::chrono::seconds(1));
  ~Maintenance();

 private:
  using Time = std::chrono::steady_clock::time_point;

  void Run();
  Status SweepIfDue();
  Status BalanceIfDue();

  Store& store_;
  const std::chrono::milliseconds period_;
  Session session_;
  std::atomic<bool> stop_ = false;
  Collector collector_;

  Nanos next_expiry_ = 0;
  Time next_sweep_;
  bool regions_may_be_uneven_ = true;
  Time next_balance_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::thread thread_;
};

}  // namespace sheaf::store
