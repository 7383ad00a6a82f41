#include "engine/mongo/transactions.h"

#include <algorithm>

#include "base/hash.h"
#include "base/metrics.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::chrono::seconds kContentionMemory{1};
// A scan takes a round trip of its own, which costs about as much as this many rows.
constexpr std::size_t kRowsPerScan = 16;

bool FailedWith(const Status& status, Code code) { return !status && status.error().code == code; }

std::size_t RowsOf(const WorkUnit& unit) {
  return std::max(unit.groups.size(), unit.first_reads.size()) + kRowsPerScan * unit.scans;
}

bool IsSmall(const WorkUnit& unit) {
  return !unit.groups.empty() && RowsOf(unit) <= kRowsOfSharedTask;
}

}  // namespace

Transactions::Transactions(Cluster& cluster, Membership& membership, Lanes& lanes,
                           Topology topology)
    : collector_(cluster, membership),
      limit_(cluster, topology),
      services_{cluster, membership, lanes, collector_, limit_} {}

void Transactions::Run(Request& request, WaitObserver* waits) {
  const auto execute = [&](std::span<Request* const> requests) { Execute(requests, waits); };
  if (request.groups.empty()) {
    execute({{&request}});
  } else {
    queue_.Run(request, waits, execute);
  }
}

void Transactions::Execute(std::span<Request* const> requests, WaitObserver* waits) {
  WorkUnit unit{
      .groups = requests.front()->groups, .requests = requests, .deadline = DefaultDeadline()};
  while (!unit.requests.empty()) {
    // Whoever hears of a wait may count on the first body running after it.
    Try(unit, std::exchange(waits, nullptr));
    if (!unit.status) {
      // A failure that retries could not overcome would be the same for those that did not run.
      if (unit.taken == 0 || FailedWith(unit.status, Code::kUnavailable)) {
        unit.taken = unit.requests.size();
      }
      for (Request* request : unit.requests.first(unit.taken)) request->outcome = unit.status;
    }
    unit.requests = unit.requests.subspan(unit.taken);
    if (unit.status && unit.taken > 0) unit.deadline = DefaultDeadline();
  }
}

void Transactions::Try(WorkUnit& unit, WaitObserver* waits) {
  if (!unit.groups.empty()) Rehearse(unit);
  const auto is_contended = [this](std::string_view group) {
    return Now() < ContendedUntil(group).load();
  };
  if (IsSmall(unit) && !unit.runs_alone && std::ranges::none_of(unit.groups, is_contended)) {
    const auto shard =
        unit.reads_outside ? std::nullopt : services_.lanes.shards().CommonShard(unit.groups);
    batcher_.Run(shard, unit, RowsOf(unit), waits,
                 [this](std::span<WorkUnit* const> units) { return RunBatch(units); });
  } else {
    RunBatch({{&unit}});
  }
  if (!FailedWith(unit.status, Code::kUnavailable) || Now() >= unit.deadline) return;
  unit.status = RetryUntil(unit.deadline, [&] {
    metrics::conflicts.Add();
    if (IsSmall(unit)) {
      for (const auto group : unit.groups) ContendedUntil(group) = Now() + kContentionMemory;
    }
    return Attempt(services_, {{&unit}}).Run(Attempt::Locking::kFirst);
  });
}

BatchEnd Transactions::RunBatch(std::span<WorkUnit* const> units) {
  const Status status = Attempt(services_, units).Run(Attempt::Locking::kAtCommit);
  const bool is_unknown = FailedWith(status, Code::kOutcomeUnknown);
  const auto has_time = [](const WorkUnit* unit) { return Now() < unit->deadline; };
  if (!status && !is_unknown && units.size() > 1 && std::ranges::any_of(units, has_time)) {
    metrics::conflicts.Add();
    return BatchEnd::kHalve;
  }
  for (WorkUnit* unit : units) unit->status = is_unknown && unit->taken == 0 ? Status() : status;
  return BatchEnd::kDone;
}

std::atomic<Time>& Transactions::ContendedUntil(std::string_view group) {
  return contended_until_[Hash(group) % contended_until_.size()];
}

}  // namespace sheaf::engine::mongo
