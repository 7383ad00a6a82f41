#include "engine/rocks/log_syncer.h"

#include <algorithm>

#include "base/metrics.h"

namespace sheaf::engine::rocks {

LogSyncer::LogSyncer(Ticket durable, std::function<Ticket()> sync)
    : sync_(std::move(sync)), durable_(durable), thread_(&LogSyncer::Run, this) {}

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
  while (true) {
    std::unique_lock lock(mutex_);
    wake_.wait(lock, [this] { return stopping_ || !waiters_.empty(); });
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
