#include "engine/rocks/log_syncer.h"

#include <algorithm>

#include "base/metrics.h"

namespace sheaf::engine::rocks {

LogSyncer::LogSyncer(Ticket durable, std::function<Ticket()> sync, std::function<void()> on_pause,
                     std::chrono::milliseconds pause)
    : sync_(std::move(sync)),
      on_pause_(std::move(on_pause)),
      pause_(pause),
      durable_(durable),
      thread_(&LogSyncer::Run, this) {}

LogSyncer::~LogSyncer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void LogSyncer::WhenDurable(Ticket ticket, std::function<void()> then) {
  if (IsDurable(ticket)) return then();
  {
    const std::lock_guard lock(mutex_);
    wanted_ = std::max(wanted_, ticket);
    waiters_.push_back(std::move(then));
  }
  wake_.notify_one();
}

void LogSyncer::Run() {
  std::vector<std::function<void()>> served;
  const auto is_called = [this] { return stopping_ || !waiters_.empty(); };
  for (bool has_served = false;; has_served = true) {
    std::unique_lock lock(mutex_);
    if (has_served && (!wake_.wait_for(lock, pause_, is_called) || waiters_.empty())) {
      lock.unlock();
      on_pause_();
      lock.lock();
    }
    wake_.wait(lock, is_called);
    if (waiters_.empty()) return;
    served.swap(waiters_);
    const Ticket wanted = wanted_;
    lock.unlock();

    // A ticket is issued after its write, so a sync that starts now covers all of these.
    if (!IsDurable(wanted)) {
      const auto started = std::chrono::steady_clock::now();
      durable_.store(sync_(), std::memory_order_release);
      metrics::fsyncs.Add(std::chrono::steady_clock::now() - started);
    }
    for (const auto& then : served) then();
    served.clear();
  }
}

}  // namespace sheaf::engine::rocks
