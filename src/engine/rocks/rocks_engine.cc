#include "engine/rocks/rocks_engine.h"

#include <rocksdb/listener.h>
#include <rocksdb/write_batch.h>

#include "base/log.h"
#include "engine/rocks/cursors.h"
#include "engine/rocks/data_folder.h"
#include "engine/rocks/database.h"
#include "engine/rocks/local_gate.h"
#include "engine/rocks/log_syncer.h"
#include "engine/rocks/options.h"

namespace sheaf::engine {
namespace {

// After a failed fsync the kernel may have dropped the bytes, and a retry could still succeed.
// Only a restart, which reads the log back, can tell what is durable.
void RequireSynced(const rocksdb::Status& status) {
  if (status.ok()) return;
  LogFatal(fmt::format(
      "stopping, because the log could not be written to disk: {}. Every acknowledged write is "
      "safe. Free some space or mend the disk, then start the server again",
      status.ToString()));
}

// RocksDB starts a new log file with each write buffer, and recovery cannot tell that an older
// file lost its tail: it would replay later writes without the ones they depend on. So the old
// file is synced before anything is written to the new one.
class OldLogSyncer final : public rocksdb::EventListener {
 public:
  void OnMemTableSealed(const rocksdb::MemTableInfo&) override {
    if (rocksdb::DB* const open = db.load()) RequireSynced(open->FlushWAL(/*sync=*/true));
  }

  std::atomic<rocksdb::DB*> db = nullptr;
};

class RocksEngine final : public Engine {
 public:
  RocksEngine(DataFolder folder, std::unique_ptr<rocksdb::DB> db, const MemoryPlan& memory,
              const Clock& clock)
      : folder_(std::move(folder)),
        database_(std::move(db), memory.row_cache_bytes, clock),
        db_(*database_.db),
        // Opening flushed whatever the old log held.
        syncer_(db_.GetLatestSequenceNumber(), [this] { return Sync(); }) {}

  Database& database() { return database_; }

  std::unique_ptr<Session> OpenSession(Pace pace) override {
    return OpenRocksSession(database_, pace);
  }

  Gate& gate() override { return gate_; }
  ProcessId process() const override { return process_; }
  Result<std::vector<ProcessId>> OtherProcesses() override { return std::vector<ProcessId>(); }

  bool IsDurable(Ticket ticket) const override { return syncer_.IsDurable(ticket); }

  void WhenDurable(Ticket ticket, std::function<void()> then) override {
    syncer_.WhenDurable(ticket, std::move(then));
  }

  std::optional<Usage> MeasureUsage() override {
    using Properties = rocksdb::DB::Properties;
    Usage usage;
    db_.GetIntProperty(Properties::kTotalSstFilesSize, &usage.file_bytes);
    db_.GetIntProperty(Properties::kSizeAllMemTables, &usage.write_buffer_bytes);
    db_.GetIntProperty(Properties::kBlockCacheUsage, &usage.block_cache_bytes);
    db_.GetEnv()->GetFreeSpace(db_.GetName(), &usage.free_disk_bytes).PermitUncheckedError();
    return usage;
  }

  Result<std::uint64_t> EstimateBytes(const KeyRange& range) override {
    if (range.empty()) return 0;
    SHEAF_ASSIGN(std::uint64_t bytes, BytesInFiles(range));
    // RocksDB's own guess at a range of the write buffers can be out by more than the range.
    rocksdb::ReadOptions buffered;
    buffered.read_tier = rocksdb::kMemtableTier;
    const auto cursor = OpenCursor(db_, buffered, range, Direction::kForward);
    for (; cursor->valid(); cursor->Next()) bytes += cursor->key().size() + cursor->value().size();
    SHEAF_TRY(cursor->status());
    return bytes;
  }

  Status DropRange(const KeyRange& range) override {
    SHEAF_ASSIGN(const bool dropped, DropIfSmall(range));
    if (dropped) return {};
    SHEAF_TRY(ToStatus(db_.DeleteRange({}, db_.DefaultColumnFamily(), range.begin, range.end)));
    database_.cache.EraseRange(range);
    return {};
  }

  Status Reclaim(const KeyRange& range) override {
    rocksdb::CompactRangeOptions options;
    options.exclusive_manual_compaction = false;
    options.bottommost_level_compaction = rocksdb::BottommostLevelCompaction::kForceOptimized;
    const rocksdb::Slice begin(range.begin);
    const rocksdb::Slice end(range.end);
    const rocksdb::Status status = db_.CompactRange(options, &begin, &end);
    return status.IsManualCompactionPaused() ? Status() : ToStatus(status);
  }

  void CancelReclaims() override { db_.DisableManualCompaction(); }

 private:
  Ticket Sync() {
    const Ticket covered = db_.GetLatestSequenceNumber();
    RequireSynced(db_.FlushWAL(/*sync=*/true));
    return covered;
  }

  Result<std::uint64_t> BytesInFiles(const KeyRange& range) {
    const rocksdb::Range bounds(range.begin, range.end);
    std::uint64_t bytes = 0;
    SHEAF_TRY(ToStatus(db_.GetApproximateSizes(rocksdb::SizeApproximationOptions(),
                                               db_.DefaultColumnFamily(), &bounds, 1, &bytes)));
    return bytes;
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
    SHEAF_TRY(OpenSession(Pace::kBackground)->Transact({}, [&](Transaction& transaction) {
      for (const std::string& key : keys) transaction.Delete(key);
      return Status();
    }));
    return true;
  }

  const DataFolder folder_;
  Database database_;
  rocksdb::DB& db_;
  LocalGate gate_;
  const ProcessId process_ = RandomNumber();
  LogSyncer syncer_;
};

}  // namespace

Result<std::unique_ptr<Engine>> OpenRocksEngine(const RocksOptions& options) {
  SHEAF_ASSIGN(DataFolder folder, DataFolder::Claim(options.folder, options.format));
  const MemoryPlan memory(options.memory_bytes);
  rocksdb::Options settings = MakeRocksDbOptions(memory);
  if (options.env != nullptr) settings.env = options.env;
  const auto old_log_syncer = std::make_shared<OldLogSyncer>();
  settings.listeners.push_back(old_log_syncer);

  rocksdb::DB* db = nullptr;
  if (const auto status = rocksdb::DB::Open(settings, folder.rocksdb_path(), &db); !status.ok()) {
    return Fail(Code::kStorage, "cannot open the store in '{}': {}", options.folder,
                status.ToString());
  }
  old_log_syncer->db = db;
  auto engine = std::make_unique<RocksEngine>(std::move(folder), std::unique_ptr<rocksdb::DB>(db),
                                              memory, *options.clock);
  SHEAF_TRY(RestoreStamps(engine->database()));
  return engine;
}

}  // namespace sheaf::engine
