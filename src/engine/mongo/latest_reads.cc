#include "engine/mongo/latest_reads.h"

#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {

Status PointReads::Read(std::span<const std::string> keys, KnownRows& rows) {
  if (keys.empty()) return {};
  if (keys.size() <= kRowsOfSharedTask) {
    Lookup lookup{keys, rows};
    // A read needs no two-phase commit, so all shards share a batch, unless one may be stuck.
    const auto shard =
        batcher_.has_overdue_batch() ? lanes_.shards().CommonShard(keys) : std::nullopt;
    batcher_.Run(shard, lookup, keys.size(), nullptr, [this](std::span<Lookup* const> lookups) {
      ReadTogether(lookups);
      return BatchEnd::kDone;
    });
    if (rows.contains(keys.front())) return {};
  }
  return Fetch([this](const Document& find) { return lanes_.ReadLatest(find); }, keys, rows);
}

void PointReads::ReadTogether(std::span<Lookup* const> lookups) {
  std::vector<std::string> keys;
  for (const Lookup* lookup : lookups) {
    keys.insert(keys.end(), lookup->keys.begin(), lookup->keys.end());
  }
  KnownRows rows;
  const auto find = [this](const Document& command) { return lanes_.ReadLatestOnce(command); };
  if (!Fetch(find, keys, rows)) return;
  for (const Lookup* lookup : lookups) {
    for (const std::string& key : lookup->keys) {
      if (const auto row = rows.find(key); row != rows.end()) lookup->rows.insert(*row);
    }
  }
}

Result<bson_value_t> TimeProbe::Take() {
  std::unique_lock lock(mutex_);
  // A probe that is under way may have started before the caller's request, so wait for the next.
  const std::uint64_t wanted = probes_finished_ + (is_probing_ ? 2 : 1);
  finished_.wait(lock, [&] { return !is_probing_ || probes_finished_ >= wanted; });
  if (probes_finished_ >= wanted) return last_;
  is_probing_ = true;
  lock.unlock();
  Result<bson_value_t> time = Probe();
  lock.lock();
  last_ = std::move(time);
  is_probing_ = false;
  ++probes_finished_;
  finished_.notify_all();
  return last_;
}

// With no shard key the find reaches every shard, and gathers their clocks. The commit then moves
// each shard's majority past that time, so no read at it has to wait.
Result<bson_value_t> TimeProbe::Probe() {
  SHEAF_ASSIGN(const Document reply,
               read_latest_(std::move(
                   Document().Text("find", kRows).Object("filter", Document().Text("_id", "")))));
  return *Field(reply)["$clusterTime"]["clusterTime"].value();
}

}  // namespace sheaf::engine::mongo
