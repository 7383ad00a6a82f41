#include "engine/mongo/lanes.h"

#include <algorithm>

#include "base/pause.h"

namespace sheaf::engine::mongo {
namespace {

// After a chunk has moved, writes may span two shards for this long.
constexpr std::chrono::seconds kMaintenanceInterval{1};
constexpr std::chrono::minutes kLongestIdle{1};
// MongoDB's default, and the interval at which it looks for transactions that are past it.
constexpr std::chrono::seconds kTransactionLifetime{60 + 30};
constexpr std::size_t kFencesPerDelete = 1000;

}  // namespace

Lanes::Lanes(Cluster& cluster, Membership& membership, Topology topology)
    : cluster_(cluster),
      membership_(membership),
      shards_(cluster, topology),
      aborter_([this](const std::stop_token& stop) { AbortBrokenSessions(stop); }),
      maintainer_([this](const std::stop_token& stop) { Maintain(stop); }) {}

Result<Lanes::Hold> Lanes::Take() {
  std::unique_lock lock(mutex_);
  if (!idle_.empty()) {
    Hold lane(idle_.back().release(), {this});
    idle_.pop_back();
    return lane;
  }
  lock.unlock();
  auto lane = std::make_unique<Lane>(cluster_);
  SHEAF_ASSIGN(lane->id, lane->session.Id());
  membership_.ListSession(lane->id);
  return Hold(lane.release(), {this});
}

void Lanes::GiveBack(std::unique_ptr<Lane> lane) {
  if (!lane->session.is_broken()) lane->session.Abort();
  if (lane->session.is_broken()) {
    const std::lock_guard lock(mutex_);
    RetireFences(*lane, /*only_misplaced=*/false);
    broken_.emplace(lane->id, Now() + kTransactionLifetime);
    has_broken_.notify_one();
    return;
  }
  const std::lock_guard lock(mutex_);
  lane->last_used = Now();
  idle_.push_back(std::move(lane));
}

Result<Fence> Lanes::FenceOf(Lane& lane, ProcessId process, const ShardKey& key) {
  const ShardKey anchor = shards_.AnchorOf(key);
  const bool is_same_owner = std::exchange(lane.owner, process) == process;
  if (is_same_owner && lane.fences.contains(anchor)) return lane.fences.at(anchor);
  {
    const std::lock_guard lock(mutex_);
    RetireFences(lane, /*only_misplaced=*/is_same_owner);
  }
  const Fence fence{.id = fmt::format("{}{:016x}", FencePrefix(process), ++fences_made_),
                    .shard_key = anchor,
                    .session = lane.id};
  Status usable = CreateFence(cluster_, process, fence);
  // If this server has not been evicted yet, whoever evicts it will find the fence.
  if (usable) usable = membership_.Confirm(process);
  if (usable) return lane.fences[anchor] = fence;
  Retire(lane, fence);
  return Fail(usable.error());
}

void Lanes::Retire(Lane& lane, const Fence& fence) {
  lane.fences.erase(fence.shard_key);
  const std::lock_guard lock(mutex_);
  retired_.push_back(fence);
}

Result<Document> Lanes::ReadLatest(const Document& find) {
  return RetryCommand([&] { return ReadLatestOnce(find); });
}

Result<Document> Lanes::ReadLatestOnce(const Document& find) {
  SHEAF_ASSIGN(const Hold lane, Take());
  return lane->session.ReadLatest(find);
}

void Lanes::RetireFences(Lane& lane, bool only_misplaced) {
  std::erase_if(lane.fences, [&](const auto& entry) {
    const auto& [anchor, fence] = entry;
    if (only_misplaced && shards_.AnchorOf(anchor) == anchor) return false;
    retired_.push_back(fence);
    return true;
  });
}

void Lanes::AbortBrokenSessions(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (has_broken_.wait(lock, stop, [this] { return !broken_.empty(); }) &&
         !stop.stop_requested()) {
    std::multimap<std::string, Time> broken = std::exchange(broken_, {});
    lock.unlock();
    std::vector<std::string> sessions;
    for (const auto& [session, ends] : broken) sessions.push_back(session);
    const bool are_aborted = cluster_.AbortTransactions(sessions).has_value();
    std::erase_if(broken, [&](const auto& entry) {
      if (!are_aborted && Now() < entry.second) return false;
      membership_.UnlistSession(entry.first);
      return true;
    });
    if (!are_aborted) Pause(kMaintenanceInterval, stop);
    lock.lock();
    broken_.merge(broken);
  }
}

void Lanes::Maintain(const std::stop_token& stop) {
  while (Pause(kMaintenanceInterval, stop)) {
    shards_.Refresh();
    std::unique_lock lock(mutex_);
    for (; !idle_.empty() && idle_.front()->last_used + kLongestIdle < Now(); idle_.pop_front()) {
      RetireFences(*idle_.front(), /*only_misplaced=*/false);
      membership_.UnlistSession(idle_.front()->id);
    }
    for (const std::unique_ptr<Lane>& lane : idle_) RetireFences(*lane, /*only_misplaced=*/true);

    const auto count = static_cast<std::ptrdiff_t>(std::min(retired_.size(), kFencesPerDelete));
    const std::vector<Fence> unused(retired_.begin(), retired_.begin() + count);
    lock.unlock();
    if (unused.empty() || !DeleteFences(cluster_, unused)) continue;
    lock.lock();
    retired_.erase(retired_.begin(), retired_.begin() + count);
  }
}

}  // namespace sheaf::engine::mongo
