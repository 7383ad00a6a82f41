#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/engine.h"

namespace sheaf::engine::rocks {

// Makes the log durable on a thread of its own: one fsync serves all who were waiting for one.
class LogSyncer {
 public:
  // `sync` makes every write so far durable, and returns a ticket that it thereby covered.
  // `on_pause` runs when a sync has not been followed by another for `pause`, or is the last.
  LogSyncer(Ticket durable, std::function<Ticket()> sync, std::function<void()> on_pause,
            std::chrono::milliseconds pause = std::chrono::seconds(1));
  // Serves those who still wait.
  ~LogSyncer();

  bool IsDurable(Ticket ticket) const { return ticket <= durable_.load(std::memory_order_acquire); }
  void WhenDurable(Ticket ticket, std::function<void()> then);

 private:
  void Run();

  const std::function<Ticket()> sync_;
  const std::function<void()> on_pause_;
  const std::chrono::milliseconds pause_;
  std::atomic<Ticket> durable_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::function<void()>> waiters_;
  Ticket wanted_ = 0;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace sheaf::engine::rocks
