#include "engine/rocks/rocks_engine.h"

#include <rocksdb/listener.h>
#include <rocksdb/write_batch.h>

#include <filesystem>
#include <thread>

#include "engine/rocks/background_yield.h"
#include "engine/rocks/block_watch.h"
#include "engine/rocks/cursors.h"
#include "engine/rocks/data_folder.h"
#include "engine/rocks/database.h"
#include "engine/rocks/guarded_disk.h"
#include "engine/rocks/local_files.h"
#include "engine/rocks/local_gate.h"
#include "engine/rocks/log_padding.h"
#include "engine/rocks/log_syncer.h"
#include "engine/rocks/options.h"
#include "engine/rocks/recovery.h"
#include "engine/rocks/sync_mark.h"

namespace sheaf::engine::rocks {
namespace {

using Properties = rocksdb::DB::Properties;

// Compactions are left an eighth of the files' size, up to this.
constexpr std::uint64_t kMostCompactionRoom = 2 * limits::kGiB;
// Requests that wait for the core get it this often.
constexpr std::uint64_t kBufferedRowsPerYield = 1024;

// What RocksDB runs on, which must outlive it.
struct Disk {
  DataFolder folder;
  std::unique_ptr<SyncMark> mark;
  std::unique_ptr<DiskRoom> room;
  std::unique_ptr<rocksdb::Env> env;
  std::unique_ptr<ReplayFilter> filter;
};

// RocksDB starts a new log file with each write buffer, and recovery cannot tell that an older
// file lost its tail: it would replay later writes without the ones they depend on. So the old
// file is synced before anything is written to the new one.
class OldLogSyncer final : public rocksdb::EventListener {
 public:
  void OnMemTableSealed(const rocksdb::MemTableInfo&) override {
    if (rocksdb::DB* const open = db.load()) RequireWritten(open->FlushWAL(/*sync=*/true));
  }

  std::atomic<rocksdb::DB*> db = nullptr;
};

class RocksEngine final : public Engine {
 public:
  RocksEngine(Disk disk, std::unique_ptr<rocksdb::DB> db, const MemoryPlan& memory,
              const Clock& clock)
      : disk_(std::move(disk)),
        database_(std::move(db), *disk_.room, *disk_.mark, memory.row_cache_bytes, clock),
        db_(*database_.db),
        // Opening flushed whatever the old log held.
        syncer_(
            db_.GetLatestSequenceNumber(), [this] { return Sync(); },
            [this] { disk_.mark->Sync(); }) {
    disk_.mark->Start(db_.GetLatestSequenceNumber());
    disk_.room->Start([this] { return WorkingBytes(); });
  }
  ~RocksEngine() override { disk_.room->StopWaiting(); }

  Database& database() { return database_; }

  std::unique_ptr<Session> OpenSession(SessionMode mode, WaitObserver* waits) override {
    return OpenRocksSession(database_, mode, waits);
  }

  Gate& gate() override { return gate_; }
  int format() const override { return disk_.folder.format(); }
  Status RaiseFormat(int version) override { return disk_.folder.RaiseFormat(version); }
  ProcessId process() const override { return process_; }
  Result<std::vector<ProcessId>> OtherProcesses() override { return std::vector<ProcessId>(); }

  bool IsDurable(Ticket ticket) const override { return syncer_.IsDurable(ticket); }

  void WhenDurable(Ticket ticket, std::function<void()> then) override {
    syncer_.WhenDurable(ticket, std::move(then));
  }

  Nanos SettledStamp() const override { return database_.SettledStamp(); }
  Nanos PresentStamp() override {
    return std::min(database_.last_stamp.load(), database_.stamp_ceiling.load());
  }

  std::unique_ptr<Watch> WatchStamp(Nanos stamp) override {
    std::unique_ptr<Watch> watch = database_.stamp_watches.Add(stamp);
    database_.stamp_watches.FireUpTo(SettledStamp());
    return watch;
  }
  std::unique_ptr<Watch> WatchTopic(const Topic& topic) override {
    return database_.topic_watches.Add(topic.id, topic.parts);
  }

  std::size_t sorted_run_bytes() const override {
    return database_.db->GetOptions().write_buffer_size;
  }

  std::optional<Usage> MeasureUsage() override {
    Usage usage{.free_disk_bytes = disk_.room->FreeBytes().value_or(0),
                .refuses_writes = !disk_.room->Examine(0, DiskRoom::Write::kAdds)};
    if (disk_.room->is_waiting()) return usage;
    usage.file_bytes = Property(Properties::kTotalSstFilesSize);
    usage.write_buffer_bytes = Property(Properties::kSizeAllMemTables);
    usage.block_cache_bytes = Property(Properties::kBlockCacheUsage);
    return usage;
  }

  Result<std::uint64_t> EstimateBytes(const KeyRange& range) override {
    if (range.empty()) return 0;
    SHEAF_ASSIGN(std::uint64_t bytes, BytesInFiles(range));
    // RocksDB's own guess at a range of the write buffers can be out by more than the range.
    rocksdb::ReadOptions buffered;
    buffered.read_tier = rocksdb::kMemtableTier;
    const auto cursor = OpenCursor(db_, buffered, range, Direction::kForward);
    for (std::uint64_t rows = 0; cursor->valid(); cursor->Next()) {
      bytes += cursor->key().size() + cursor->value().size();
      if (++rows % kBufferedRowsPerYield == 0) std::this_thread::yield();
    }
    SHEAF_TRY(cursor->status());
    return bytes;
  }

  Status DropRange(const KeyRange& range) override {
    SHEAF_ASSIGN(const bool dropped, DropIfSmall(range));
    if (dropped) return {};
    SHEAF_TRY(disk_.room->Admit(range.begin.size() + range.end.size(), DiskRoom::Write::kRemoves));
    database_.last_drop = db_.GetLatestSequenceNumber() + 1;
    UncacheRows(range);
    RangeCache::Change change(database_.ranges, range);
    SHEAF_TRY(ToStatus(db_.DeleteRange({}, db_.DefaultColumnFamily(), range.begin, range.end)));
    change.Done(db_.GetLatestSequenceNumber());
    return {};
  }

  Status Reclaim(const KeyRange& range) override {
    rocksdb::CompactRangeOptions options;
    options.exclusive_manual_compaction = false;
    // Otherwise it waits for other compactions, which may need the room that it would free.
    options.allow_write_stall = !disk_.room->Examine(0, DiskRoom::Write::kAdds);
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    const rocksdb::Slice begin(range.begin);
    const rocksdb::Slice end(range.end);
    const rocksdb::Status status = db_.CompactRange(options, &begin, &end);
    return status.IsManualCompactionPaused() ? Status() : ToStatus(status);
  }

  void CancelReclaims() override {
    // One may be waiting for a flush that has no room.
    disk_.room->StopWaiting();
    db_.DisableManualCompaction();
  }

 private:
  Ticket Sync() {
    const Ticket covered = db_.GetLatestSequenceNumber();
    RequireWritten(db_.FlushWAL(/*sync=*/true));
    disk_.mark->Raise(covered);
    return covered;
  }

  std::uint64_t Property(const std::string& name) {
    std::uint64_t value = 0;
    db_.GetIntProperty(name, &value);
    return value;
  }

  std::uint64_t WorkingBytes() {
    return Property(Properties::kCurSizeAllMemTables) +
           std::min(Property(Properties::kLiveSstFilesSize) / 8, kMostCompactionRoom);
  }

  Result<std::uint64_t> BytesInFiles(const KeyRange& range) {
    const rocksdb::Range bounds(range.begin, range.end);
    std::uint64_t bytes = 0;
    SHEAF_TRY(ToStatus(db_.GetApproximateSizes(rocksdb::SizeApproximationOptions(),
                                               db_.DefaultColumnFamily(), &bounds, 1, &bytes)));
    return bytes;
  }

  // Looks up each row of the range, until visiting the whole cache would be cheaper.
  void UncacheRows(const KeyRange& range) {
    constexpr std::size_t kVisitsPerLookup = 8;
    rocksdb::ReadOptions uncached;
    uncached.fill_cache = false;
    const auto cursor = OpenCursor(db_, uncached, range, Direction::kForward);
    for (std::size_t left = database_.cache.size() / kVisitsPerLookup; left > 0 && cursor->valid();
         --left, cursor->Next()) {
      database_.cache.Erase(cursor->key());
    }
    if (cursor->valid() || !cursor->status()) database_.cache.EraseRange(range);
  }

  // Range tombstones slow every read until they are compacted, so a few rows go one by one.
  Result<bool> DropIfSmall(const KeyRange& range) {
    constexpr std::size_t kFewRows = 256;
    rocksdb::ReadOptions uncached;
    uncached.fill_cache = false;
    std::vector<std::string> keys;
    const auto cursor = OpenCursor(db_, uncached, range, Direction::kForward);
    for (; cursor->valid(); cursor->Next()) {
      if (keys.size() == kFewRows) return false;
      keys.emplace_back(cursor->key());
    }
    SHEAF_TRY(cursor->status());
    SHEAF_TRY(
        OpenSession(SessionMode::kBackground, nullptr)->Transact({}, [&](Transaction& transaction) {
          for (const std::string& key : keys) transaction.Delete(key);
          return Status();
        }));
    return true;
  }

  Disk disk_;
  Database database_;
  rocksdb::DB& db_;
  LocalGate gate_{database_.topic_watches};
  const ProcessId process_ = RandomNumber();
  LogSyncer syncer_;
};

Failure ExplainRefusal(const std::string& folder, Error error) {
  if (error.code != Code::kStorage && error.code != Code::kNoSpace &&
      error.code != Code::kForbidden) {
    return Fail(std::move(error));
  }
  const bool is_denied = error.code == Code::kForbidden;
  return Fail(is_denied ? Code::kInvalidArgument : Code::kStorage,
              "cannot open the store in '{}': {}. {}", folder, error.detail,
              is_denied ? "Give its files to this user, or run as their owner"
              : error.code == Code::kNoSpace
                  ? "Free some space on its disk"
                  : "`sheaf check` says what is damaged, and what to do");
}

}  // namespace

Result<std::unique_ptr<Engine>> OpenRocksEngine(const RocksOptions& options) {
  SHEAF_ASSIGN(DataFolder folder, DataFolder::Claim(options.folder, options.format));
  const auto files = options.env != nullptr ? options.env->GetFileSystem() : LocalFiles();
  SHEAF_ASSIGN(auto room, DiskRoom::Open(files, options.folder));
  auto env = rocksdb::NewCompositeEnv(GuardFiles(WatchReads(EndLogsAtPadding(files)), *room));

  const MemoryPlan memory(options.memory_bytes);
  rocksdb::Options settings = MakeRocksDbOptions(memory);
  settings.env = env.get();
  settings.create_if_missing = folder.IsBlank();
  const Result<Ticket> flushed =
      settings.create_if_missing ? 0 : RehearseRecovery(settings, folder, options);
  if (!flushed) return ExplainRefusal(options.folder, flushed.error());

  SHEAF_ASSIGN(auto mark, SyncMark::Open(options.folder));
  auto filter = std::make_unique<ReplayFilter>(*flushed);
  settings.wal_filter = filter.get();
  const auto old_log_syncer = std::make_shared<OldLogSyncer>();
  settings.listeners = {old_log_syncer, ListenForDiskFailures(*room)};
  YieldInBackgroundWork(settings);
  auto db = OpenWritable(settings, folder);
  // A failing disk may give other bytes than it gave the rehearsal.
  const Status whole =
      db ? SyncMark::Check(options.folder, (*db)->GetLatestSequenceNumber()) : Fail(db.error());
  if (!whole) return ExplainRefusal(options.folder, whole.error());
  // Whoever can read RocksDB's files needs no access key. A file system without modes may refuse.
  std::error_code ignored;
  std::filesystem::permissions(folder.rocksdb_path(), std::filesystem::perms::owner_all, ignored);
  SHEAF_ASSIGN(const Nanos stamp_ceiling, ReadStampCeiling(**db));

  old_log_syncer->db = db->get();
  auto engine = std::make_unique<RocksEngine>(
      Disk{std::move(folder), std::move(mark), std::move(room), std::move(env), std::move(filter)},
      *std::move(db), memory, *options.clock);
  engine->database().last_stamp = engine->database().stamp_ceiling = stamp_ceiling;
  return engine;
}

}  // namespace sheaf::engine::rocks
