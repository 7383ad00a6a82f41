#include "store/streams/append.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "store/items/run_edit.h"
#include "store/state.h"
#include "store/streams/chunks.h"
#include "store/streams/streams.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kNonBlockingShards = 64;

bool TakesTurns(const NewRecord& record) {
  return !record.shard && record.partition_key.value_or("").empty();
}

// One call of AppendRecords.
class Appender {
 public:
  Appender(Session& session, PathView stream, std::span<const NewRecord> records)
      : session_(session), table_{stream}, records_(records), places_(records.size()) {}

  Result<std::vector<RecordPlace>> Run() && {
    Status appended = RunEdit(
        session_, {&table_, 1}, [this](GroupSet& groups) { return Route(groups); },
        [this](Edit& edit) { return Write(edit); });
    if (!appended) {
      // A request that runs again on another thread must not pass over shards.
      if (turns_ != nullptr) turns_->fetch_sub(turns_taken_);
      return Fail(std::move(appended.error()));
    }
    records_written.Add(order_.size());
    return std::move(places_);
  }

 private:
  // The records of one shard, as a part of `order_`.
  struct Batch {
    std::string name;
    std::span<const std::uint32_t> indexes;
  };

  void TakeTurns() {
    turns_taken_ = std::ranges::count_if(records_, TakesTurns);
    auto& counters = session_.store().state().shard_turns;
    turns_ = &counters[table_.id % counters.size()];
    first_turn_ = turns_->fetch_add(turns_taken_);
  }

  Status Route(GroupSet& groups) {
    SHEAF_ASSIGN(const StreamDef stream, StreamOf(table_));
    if (turns_ == nullptr) TakeTurns();
    std::uint64_t turn = first_turn_;
    order_.clear();
    for (std::uint32_t i = 0; i < records_.size(); ++i) {
      const NewRecord& record = records_[i];
      std::int64_t& shard = places_[i].shard;
      if (TakesTurns(record)) {
        shard = static_cast<std::int64_t>(turn++ % stream.shards);
      } else {
        shard = record.shard ? *record.shard : ShardOfKey(*record.partition_key, stream.shards);
      }
      places_[i].sequence = 0;
      if (shard >= 0 && shard < stream.shards) order_.push_back(i);
    }
    const auto shard_of = [this](std::uint32_t index) { return places_[index].shard; };
    if (!std::ranges::is_sorted(order_, {}, shard_of)) {
      std::ranges::sort(order_, {}, [&](std::uint32_t it) { return std::pair(shard_of(it), it); });
    }
    batches_.clear();
    for (auto begin = order_.begin(); begin != order_.end();) {
      const auto end = std::ranges::upper_bound(order_, shard_of(*begin), {}, shard_of);
      batches_.push_back({std::to_string(shard_of(*begin)), {begin, end}});
      groups.AddLabelled(table_, batches_.back().name);
      begin = end;
    }
    return batches_.size() > kNonBlockingShards ? session_.RequireBlocking() : Status();
  }

  Status Write(Edit& edit) {
    SHEAF_TRY(edit.Prefetch(batches_.size(), [this](std::size_t i) {
      return std::pair(&table_, ItemRef(batches_[i].name));
    }));
    for (const Batch& batch : batches_) SHEAF_TRY(WriteShard(edit, batch));
    return {};
  }

  Status WriteShard(Edit& edit, const Batch& batch) {
    SHEAF_ASSIGN(const ItemView* const old, edit.Load(table_, batch.name));
    if (old != nullptr && !old->header.shard) {
      return Fail(Code::kStorage, "the shard {} of {} is damaged; delete it", batch.name,
                  Quote(table_.path.text()));
    }
    NewImage image;
    if (old != nullptr) image = {old->header, edit.current().attributes.encoded()};
    ShardState state = image.header.shard.value_or(ShardState());
    SHEAF_ASSIGN(state.newest, edit.transaction().Stamp(state.newest));
    const std::uint64_t first = state.last + 1;
    if (state.first == first) state.oldest = state.newest;
    state.last += batch.indexes.size();
    image.header.shard = state;
    image.header.set_times.reset();
    if (old == nullptr) image.header.mtime = image.header.ctime = state.newest;
    SHEAF_TRY(edit.Save(table_, image, std::nullopt));

    const ShardLog log(edit.current_key(), image.header);
    ChunkWriter chunks(edit.transaction(), log, first, state.newest, session_.state().chunk);
    for (const std::uint32_t index : batch.indexes) {
      places_[index].sequence = chunks.Add(records_[index]);
    }
    chunks.Flush();
    return {};
  }

  Session& session_;
  Table table_;
  const std::span<const NewRecord> records_;
  std::vector<RecordPlace> places_;
  std::vector<std::uint32_t> order_;  // The indexes of the records that have a shard, by shard.
  std::vector<Batch> batches_;

  std::atomic<std::uint64_t>* turns_ = nullptr;
  std::uint64_t first_turn_ = 0;
  std::uint64_t turns_taken_ = 0;
};

}  // namespace

Status CheckRecordSize(const RecordContent& record) {
  const auto check = [](std::string_view what, std::string_view bytes, std::size_t limit) {
    if (bytes.size() <= limit) return Status();
    return Status(Invalid("its {} has {} bytes and the limit is {}; put less in one record", what,
                          bytes.size(), limit));
  };
  SHEAF_TRY(check("data", record.data, limits::kRecordDataBytes));
  SHEAF_TRY(check("client info", record.client_info.value_or(""), limits::kRecordTagBytes));
  return check("partition key", record.partition_key.value_or(""), limits::kRecordTagBytes);
}

Result<std::vector<RecordPlace>> AppendRecords(Session& session, PathView stream,
                                               std::span<const NewRecord> records) {
  return Appender(session, stream, records).Run();
}

// As Lamping and Veach define it, so that a client can compute the same.
std::uint32_t ShardOfKey(std::string_view partition_key, std::uint32_t shards) {
  std::uint64_t random = Xxh64(partition_key);
  std::int64_t shard = 0;
  for (std::int64_t next = 0; next < shards;) {
    shard = next;
    random = random * 2862933555777941757 + 1;
    const double stride = 0x1p31 / static_cast<double>((random >> 33) + 1);
    next = static_cast<std::int64_t>(static_cast<double>(shard + 1) * stride);
  }
  return shard;
}

}  // namespace sheaf::store
