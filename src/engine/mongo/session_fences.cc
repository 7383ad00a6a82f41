#include "engine/mongo/session_fences.h"

#include "base/pause.h"

namespace sheaf::engine::mongo {
namespace {

// After a chunk has moved, writes may span two shards for this long.
constexpr std::chrono::seconds kMaintenanceInterval{1};
// libmongoc drops a session, without telling us, when it idles or its connection breaks.
constexpr std::chrono::minutes kLongestUnused{5};
constexpr std::size_t kFencesPerDelete = 1000;

}  // namespace

SessionFences::SessionFences(Cluster& cluster, Membership& membership, Topology topology)
    : cluster_(cluster),
      membership_(membership),
      shards_(cluster, topology),
      thread_([this](const std::stop_token& stop) { Maintain(stop); }) {}

std::optional<Fence> SessionFences::Find(ProcessId process, const std::string& session,
                                         std::string_view key) {
  const ShardKey anchor = shards_.AnchorOf(ShardKeyOf(key));
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find({process, session, anchor});
  if (entry == entries_.end()) return std::nullopt;
  entry->second.last_used = Now();
  return entry->second.fence;
}

Result<Fence> SessionFences::Obtain(ProcessId process, const std::string& session,
                                    std::string_view key) {
  if (std::optional<Fence> found = Find(process, session, key)) return *std::move(found);
  Fence fence{.id = fmt::format("{}{:016x}", FencePrefix(process), ++made_),
              .shard_key = shards_.AnchorOf(ShardKeyOf(key)),
              .session = session};
  Status usable = CreateFence(cluster_, process, fence);
  // If this server has not been evicted yet, whoever evicts it will find the fence.
  if (usable) usable = membership_.Confirm(process);
  if (!usable) {
    Retire(fence);
    return Fail(usable.error());
  }
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = entries_.try_emplace({process, session, fence.shard_key});
  if (!is_new) retired_.push_back(entry->second.fence);
  entry->second = {fence, Now()};
  return fence;
}

void SessionFences::Retire(const Fence& fence) {
  const std::lock_guard lock(mutex_);
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.fence.id == fence.id; });
  retired_.push_back(fence);
}

void SessionFences::Maintain(const std::stop_token& stop) {
  while (Pause(kMaintenanceInterval, stop)) {
    shards_.Refresh();
    DeleteUnused();
  }
}

void SessionFences::DeleteUnused() {
  std::unique_lock lock(mutex_);
  std::erase_if(entries_, [this](const auto& entry) {
    const auto& [fence, last_used] = entry.second;
    const bool is_unused =
        last_used + kLongestUnused < Now() || shards_.AnchorOf(fence.shard_key) != fence.shard_key;
    if (is_unused) retired_.push_back(fence);
    return is_unused;
  });
  const auto count = static_cast<std::ptrdiff_t>(std::min(retired_.size(), kFencesPerDelete));
  if (count == 0) return;
  const std::vector<Fence> unused(retired_.begin(), retired_.begin() + count);
  lock.unlock();
  if (!DeleteFences(cluster_, unused)) return;
  lock.lock();
  retired_.erase(retired_.begin(), retired_.begin() + count);
}

}  // namespace sheaf::engine::mongo
