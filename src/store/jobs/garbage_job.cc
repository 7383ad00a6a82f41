#include <set>

#include "base/log.h"
#include "store/catalog/catalog.h"
#include "store/changes/feed_state.h"
#include "store/files/bodies.h"
#include "store/jobs/garbage.h"
#include "store/jobs/job.h"
#include "store/jobs/reclaimer.h"
#include "store/jobs/removal.h"
#include "store/moments/moment.h"
#include "store/scan/regions.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kEntriesPerStep = 1024;
// Longer than a transaction takes from stamping a queue entry to committing it.
constexpr Nanos kLateEntryMargin = 600 * kNanosPerSecond;
// Reclaiming small ranges also rewrites their neighbours, so it gets a fifth of a core at most.
constexpr int kRestPerSettling = 4;
constexpr Nanos kBetweenRetries = 3600 * kNanosPerSecond;

// Frees what one entry of the queue stands for.
class Collector {
 public:
  Collector(Session& session, Reclaimer& reclaimer)
      : session_(session), engine_(session.store().engine()), reclaimer_(reclaimer) {}

  Status Free(const Garbage& garbage) {
    SHEAF_TRY(session_.CheckCancellation());
    switch (garbage.kind) {
      case Garbage::Kind::kBody: return FreeBody(garbage);
      case Garbage::Kind::kDirectory: return FreeDirectory(garbage);
      case Garbage::Kind::kBlocks:
        return FreeBlocks({garbage.id, garbage.detail, garbage.first_block});
      case Garbage::Kind::kRecords: return FreeRows(garbage.rows);
    }
    return Fail(Code::kStorage, "it is of an unknown kind");
  }

 private:
  Status FreeBlocks(const Blocks& blocks) {
    return reclaimer_.Drop(session_, RowsOf(blocks), blocks.bytes());
  }

  Status FreeRows(const engine::KeyRange& rows) {
    if (rows.empty()) return Fail(Code::kStorage, "it names no rows");
    SHEAF_ASSIGN(const std::uint64_t bytes, engine_.EstimateBytes(rows));
    return reclaimer_.Drop(session_, rows, bytes);
  }

  Result<BodySpace> MeasureBody(std::uint64_t body) {
    SHEAF_ASSIGN(const auto snapshot, session_.engine().Snapshot());
    return SpaceOfBody(*snapshot, body);
  }

  // No snapshot may be open while rows are dropped, since the engine keeps what a snapshot sees.
  Status FreeBody(const Garbage& body) {
    SHEAF_ASSIGN(const BodySpace taken, MeasureBody(body.id));
    for (const Blocks& blocks : taken.blocks) SHEAF_TRY(FreeBlocks(blocks));
    // After a crash the extents may be gone while the blocks' space is not back yet.
    if (taken.extent_bytes == 0 && body.detail >= kBlockBytes) {
      SHEAF_TRY(reclaimer_.Note(engine_, RangeOf(Space::kBlocks), body.detail));
    }
    return reclaimer_.Drop(session_, RangeOf(Space::kExtents, body.id),
                           taken.extent_bytes == 0 ? body.detail : taken.extent_bytes);
  }

  Status FreeDirectory(const Garbage& directory) {
    SHEAF_TRY(DropSubdirectories(directory));
    SHEAF_TRY(AbandonFeed(session_.engine(), directory.id));
    SHEAF_TRY(FreeRows(RangeOf(Space::kIndexes, directory.id)));
    const engine::KeyRange items = RangeOf(Space::kItems, directory.id);
    SHEAF_ASSIGN(const std::uint64_t bytes, engine_.EstimateBytes(items));
    if ((directory.detail & kHoldsFiles) != 0) SHEAF_TRY(RemoveFiles(items));
    if ((directory.detail & kHoldsRecords) != 0) {
      SHEAF_TRY(FreeRows(RangeOf(Space::kRecords, directory.id)));
    }
    SHEAF_TRY(DropRows(session_, BoundaryRowsOf(directory.id)));
    return reclaimer_.Drop(session_, items, bytes);
  }

  // Nothing else can reach the entries below a dropped directory, so it takes no lock.
  Status DropSubdirectories(const Garbage& parent) {
    SHEAF_ASSIGN(const auto snapshot, session_.engine().Snapshot());
    return snapshot->ForEach(EntriesOf(parent.id),
                             [&](std::string_view key, std::string_view row) -> Result<bool> {
                               SHEAF_TRY(session_.CheckCancellation());
                               SHEAF_ASSIGN(const Directory child, DecodeDirectory(row));
                               // A moment must see both of its changes, or neither.
                               SHEAF_ASSIGN(const engine::Gate::Hold hold, session_.PassGate());
                               SHEAF_TRY(ChangeCatalog(session_, {}, [&](CatalogWriter& catalog) {
                                 catalog.Drop(key, child, parent.since);
                                 return Status();
                               }));
                               return true;
                             });
  }

  // Files have rows outside their table's range.
  Status RemoveFiles(engine::KeyRange items) {
    Removal removal(session_, Cause::kDrop);
    while (!items.empty()) {
      SHEAF_ASSIGN(const auto snapshot, session_.engine().Snapshot());
      const auto cursor = snapshot->Scan(items, engine::Direction::kForward);
      for (std::uint64_t rows = 0; cursor->valid() && rows < limits::kScanStepRows;
           ++rows, cursor->Next()) {
        SHEAF_TRY(session_.CheckCancellation());
        const std::string_view key = cursor->key();
        ItemHeader header;
        if (IsItemKey(key) && DecodeOrLog(key, cursor->value(), header) && header.body.inode != 0) {
          SHEAF_TRY(removal.Add(key, SizeOfRecord(cursor->value())));
        }
      }
      SHEAF_TRY(cursor->status());
      items.begin = cursor->valid() ? cursor->key() : std::string_view(items.end);
    }
    return removal.Flush();
  }

  Session& session_;
  engine::Engine& engine_;
  Reclaimer& reclaimer_;
};

// The stored queue is its cursor: an entry goes only when its space is back.
class GarbageJob final : public Job {
 public:
  GarbageJob() : Job("freeing space", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    const Nanos now = session.store().Now();
    if (now >= next_retry_) {
      damaged_.clear();
      queue_start_ = 0;
      next_retry_ = now + kBetweenRetries;
    }
    SHEAF_ASSIGN(const std::vector<Garbage> entries, ReadDue(session, now));
    std::vector<Garbage> freed;
    for (const Garbage& garbage : entries) {
      if (damaged_.contains({garbage.since, garbage.id})) continue;
      const Status status = Collector(session, reclaimer_).Free(garbage);
      if (status) {
        freed.push_back(garbage);
      } else if (status.error().code == Code::kStorage) {
        LogError(fmt::format("passing over something that was deleted: {}. Run `sheaf check`",
                             status.error().detail));
        damaged_.emplace(garbage.since, garbage.id);
      } else {
        return Fail(status.error());
      }
    }
    const Stopwatch settling;
    SHEAF_TRY(reclaimer_.Settle(session.store().engine()));
    const Duration rest = kRestPerSettling * settling.elapsed();
    // A reclaim that was cancelled reports no failure.
    SHEAF_TRY(session.CheckCancellation());
    if (freed.empty()) return Progress();
    SHEAF_TRY(session.engine().Transact({}, [&](engine::Transaction& transaction) {
      for (const Garbage& garbage : freed) RemoveGarbage(transaction, garbage);
      return Status();
    }));
    // The directories inside a freed one join the queue with its time.
    queue_start_ = freed.front().since - kLateEntryMargin;
    return Progress{.has_more = true, .rest = rest, .rows_read = entries.size()};
  }

 private:
  Result<std::vector<Garbage>> ReadDue(Session& session, Nanos now) const {
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    return ReadGarbage(*snapshot, queue_start_, now - session.store().collect_after(),
                       kEntriesPerStep + damaged_.size());
  }

  Reclaimer reclaimer_;
  // Reading from here on does not pass over the entries that were deleted long ago.
  Nanos queue_start_ = 0;
  std::set<std::pair<Nanos, std::uint64_t>> damaged_;  // Each entry's time and id.
  Nanos next_retry_ = 0;
};

}  // namespace

std::unique_ptr<Job> MakeGarbageJob() { return std::make_unique<GarbageJob>(); }

}  // namespace sheaf::store
