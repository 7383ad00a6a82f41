#include <algorithm>
#include <map>

#include "base/log.h"
#include "store/catalog/catalog.h"
#include "store/items/records.h"
#include "store/jobs/job.h"
#include "store/streams/chunks.h"
#include "store/streams/shards.h"
#include "store/streams/streams.h"

namespace sheaf::store {
namespace {

constexpr Nanos kNanosPerHour = 3600 * kNanosPerSecond;
// No record goes within an hour, so a new stream or shard is found before anything of it is due.
constexpr Nanos kBetweenStreamSearches = kNanosPerHour / 2;
// A busy shard always has something due.
constexpr Nanos kBetweenTrims = 300 * kNanosPerSecond;
constexpr int kRestPerTrim = 4;

// Makes the shard start at `cut`, unless it has changed otherwise than by appends. No reader can
// tell from its attributes, so it keeps its mtime.
Status CutShard(Session& session, const ItemKey& key, const ItemHeader& seen, FirstArrival cut) {
  // The collector must not have dropped the directory's rows before this puts one back.
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  SHEAF_ASSIGN(const bool is_reachable, IsReachable(session.engine(), key.table()));
  if (!is_reachable) return {};
  bool is_cut = false;
  const auto rewrite = [&](engine::Transaction& transaction) -> Status {
    StoredItem item{.key = key};
    const auto admit = [](std::size_t) { return Status(); };
    SHEAF_TRY(LoadItem(transaction, session.store().Now(), admit, item));
    ItemHeader& header = item.view.header;
    is_cut = item.live && header.shard && header.ctime == seen.ctime &&
             header.shard->first == seen.shard->first;
    if (!is_cut) return {};
    SHEAF_ASSIGN(const Nanos stamp, transaction.Stamp());
    ReleaseRecords(transaction, key, header, cut.sequence, stamp);
    header.shard->first = cut.sequence;
    header.shard->oldest = cut.not_before;
    std::string record;
    EncodeRecord(header, item.view.attributes.encoded(), record);
    PutRecord(transaction, key, record, item.record.size());
    return {};
  };
  SHEAF_TRY(session.engine().Transact({{key.group()}}, rewrite));
  if (is_cut) records_trimmed.Add(cut.sequence - seen.shard->first);
  return {};
}

// Trims the records that arrived before `time`. Returns a time before which none of the rest did.
Result<Nanos> TrimShard(Session& session, const ItemKey& key, Nanos time) {
  const Nanos now = session.store().Now();
  SHEAF_ASSIGN(auto snapshot, session.engine().Snapshot());
  std::string row;
  SHEAF_ASSIGN(const bool found, snapshot->Get(key.bytes(), row));
  if (!found) return now;
  ItemHeader header;
  SHEAF_TRY(DecodeRowHeader(row, header));
  if (!header.shard || header.shard->first > header.shard->last) return now;
  SHEAF_ASSIGN(const FirstArrival cut, FindArrival(*snapshot, ShardLog(key, header), time));
  snapshot.reset();
  if (cut.sequence != header.shard->first) SHEAF_TRY(CutShard(session, key, header, cut));
  return cut.not_before;
}

// Visits a stream when its oldest record is due. The shards' headers are its cursor.
class RetentionJob final : public Job {
 public:
  RetentionJob() : Job("trimming streams", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    const Nanos now = session.store().Now();
    if (now >= next_search_) {
      SHEAF_TRY(FindStreams(session));
      next_search_ = now + kBetweenStreamSearches;
      next_due_ = 0;
    }
    if (now < next_due_) return Progress();
    const Stopwatch stopwatch;
    Nanos next_due = next_search_;
    for (auto& [id, stream] : streams_) {
      while (stream.due <= now) {
        if (stopwatch.elapsed() > limits::kScanStepTime) {
          return Progress{.has_more = true, .rest = kRestPerTrim * stopwatch.elapsed()};
        }
        SHEAF_TRY(VisitShard(session, id, stream, now));
      }
      next_due = std::min(next_due, stream.due);
    }
    next_due_ = next_due;
    return Progress();
  }

 private:
  struct Stream {
    StreamDef definition;
    Nanos due = 0;
    // How far the present visit has come, and the oldest arrival that it has left.
    std::uint32_t next_shard = 0;
    Nanos oldest = 0;
  };

  Status FindStreams(Session& session) {
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    SHEAF_ASSIGN(const std::vector<Container> containers, ReadContainers(*snapshot));
    std::map<std::uint64_t, Stream> found;
    // The survey reports a damaged entry.
    const auto add = [&](std::string_view, std::string_view row) -> Result<bool> {
      SHEAF_TRY(session.CheckCancellation());
      const Result<Directory> directory = DecodeDirectory(row);
      if (!directory || !directory->definition.stream) return true;
      const StreamDef& definition = *directory->definition.stream;
      const auto known = streams_.find(directory->id);
      const bool is_known = known != streams_.end() && known->second.definition == definition;
      found.emplace(directory->id, is_known ? known->second : Stream{definition});
      return true;
    };
    for (const Container& container : containers) {
      SHEAF_TRY(snapshot->ForEach(AllEntriesOf(container.id), add));
    }
    streams_ = std::move(found);
    return {};
  }

  static Status VisitShard(Session& session, std::uint64_t id, Stream& stream, Nanos now) {
    SHEAF_TRY(session.CheckCancellation());
    const Nanos retention = stream.definition.retention_hours * kNanosPerHour;
    if (stream.next_shard == 0) stream.oldest = now;
    const ItemKey key = KeyCodec(id, PlainKeyRule()).KeyOf(std::to_string(stream.next_shard));
    const Result<Nanos> oldest = TrimShard(session, key, now - retention);
    if (oldest) {
      stream.oldest = std::min(stream.oldest, *oldest);
    } else if (oldest.error().code == Code::kStorage) {
      LogError(fmt::format("passing over a shard: {}. Run `sheaf check`", oldest.error().detail));
    } else {
      return Fail(oldest.error());
    }
    if (++stream.next_shard == stream.definition.shards) {
      stream.next_shard = 0;
      stream.due = std::max(stream.oldest + retention, now + kBetweenTrims);
    }
    return {};
  }

  std::map<std::uint64_t, Stream> streams_;  // By their directories' ids.
  Nanos next_search_ = 0;
  Nanos next_due_ = 0;
};

}  // namespace

std::unique_ptr<Job> MakeRetentionJob() { return std::make_unique<RetentionJob>(); }

}  // namespace sheaf::store
