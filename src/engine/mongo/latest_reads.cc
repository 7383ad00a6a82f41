#include "engine/mongo/latest_reads.h"

#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

// A batch that takes longer may be waiting for a shard that the next one does not need.
constexpr std::chrono::milliseconds kLongestGathering{20};

}  // namespace

Result<bool> PointReads::Get(std::string_view key, std::string& value) {
  const auto batch = ReadInBatch(key, /*with_guard=*/false);
  if (const auto row = batch->rows.find(key); row != batch->rows.end()) {
    return Assign(row->second, value);
  }
  return FetchOne([this](const Document& find) { return cluster_.ReadLatest(find); }, key, value);
}

bool PointReads::TryWithGuard(std::string_view key, KnownRows& rows, std::optional<Nanos>& guard) {
  const auto batch = ReadInBatch(key, /*with_guard=*/true);
  const auto row = batch->rows.find(key);
  if (row == batch->rows.end()) return false;
  rows.insert(*row);
  guard = batch->guards.find(GroupOf(key))->second;
  return true;
}

std::shared_ptr<const PointReads::Batch> PointReads::ReadInBatch(std::string_view key,
                                                                 bool with_guard) {
  std::unique_lock lock(mutex_);
  const bool leads = gathering_ == nullptr;
  if (leads) gathering_ = std::make_shared<Batch>();
  std::shared_ptr<Batch> batch = gathering_;
  batch->keys.emplace_back(key);
  if (with_guard) batch->guards.emplace(GroupOf(key), std::nullopt);
  if (leads) {
    batch->changed.wait_for(lock, kLongestGathering, [this] { return under_way_ == 0; });
    gathering_.reset();
    ++under_way_;
    lock.unlock();
    const auto find = [this](const Document& command) { return cluster_.ReadLatestOnce(command); };
    std::ignore = Fetch(find, batch->keys, batch->rows, &batch->guards);
    lock.lock();
    if (--under_way_ == 0 && gathering_) gathering_->changed.notify_all();
    batch->is_done = true;
    batch->changed.notify_all();
  }
  batch->changed.wait(lock, [&] { return batch->is_done; });
  return batch;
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
               cluster_.ReadLatest(
                   Document().Text("find", kRows).Object("filter", Document().Text("_id", ""))));
  return *Field(reply)["$clusterTime"]["clusterTime"].value();
}

}  // namespace sheaf::engine::mongo
