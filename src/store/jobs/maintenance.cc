#include "store/jobs/maintenance.h"

#include "base/log.h"
#include "store/catalog/catalog.h"
#include "store/scan/regions.h"

namespace sheaf::store {
namespace {

using std::chrono::steady_clock;

// Only a search that found nothing earns a rest, so that the work itself keeps up with the writers.
constexpr int kRestPerSearch = 100;
// Another process may write items that expire, and then end.
constexpr Nanos kLongestBetweenSweeps = 3600 * kNanosPerSecond;

void LogIfFailed(std::string_view job, const Status& status) {
  if (!status)
    LogError(fmt::format("{} failed, and will be tried again: {}", job, status.error().detail));
}

}  // namespace

Maintenance::Maintenance(Store& store, std::chrono::milliseconds period)
    : store_(store),
      period_(period),
      session_(store, engine::SessionMode::kBackground),
      collector_(session_, stop_),
      thread_(&Maintenance::Run, this) {}

Maintenance::~Maintenance() {
  {
    const std::lock_guard lock(mutex_);
    stop_ = true;
  }
  wake_.notify_one();
  store_.engine().CancelReclaims();
  thread_.join();
}

void Maintenance::Run() {
  while (true) {
    {
      std::unique_lock lock(mutex_);
      if (wake_.wait_for(lock, period_, [this] { return stop_.load(); })) return;
    }
    if (store_.TakeWritten()) {
      next_expiry_ = 0;
      regions_may_be_uneven_ = true;
    }
    LogIfFailed("deleting expired items", SweepIfDue());
    LogIfFailed("freeing space", collector_.CollectGarbage());
    LogIfFailed("balancing regions", BalanceIfDue());
  }
}

Status Maintenance::SweepIfDue() {
  if (store_.Now() < next_expiry_ || steady_clock::now() < next_sweep_) return {};
  const auto started = steady_clock::now();
  SHEAF_ASSIGN(const Collector::Sweep sweep, collector_.SweepExpired());
  next_expiry_ = std::min(sweep.next_expiry, store_.Now() + kLongestBetweenSweeps);
  next_sweep_ =
      steady_clock::now() + kRestPerSearch * (steady_clock::now() - started - sweep.deleting);
  return {};
}

Status Maintenance::BalanceIfDue() {
  if (!regions_may_be_uneven_ || steady_clock::now() < next_balance_) return {};
  const auto started = steady_clock::now();
  SHEAF_ASSIGN(auto snapshot, session_.engine().Snapshot());
  SHEAF_ASSIGN(const std::vector<Directory> directories, AllDirectories(*snapshot));
  snapshot.reset();
  std::chrono::nanoseconds fruitful{0};
  regions_may_be_uneven_ = false;
  for (const Directory& directory : directories) {
    if (stop_) break;
    const auto before = steady_clock::now();
    SHEAF_ASSIGN(const bool changed, BalanceRegions(session_, directory.id, stop_));
    if (!changed) continue;
    fruitful += steady_clock::now() - before;
    regions_may_be_uneven_ = true;
  }
  next_balance_ = steady_clock::now() + kRestPerSearch * (steady_clock::now() - started - fruitful);
  return {};
}

}  // namespace sheaf::store
