#include "engine/rocks/recovery.h"

#include <cstring>
#include <filesystem>
#include <fstream>
#include <set>

#include "base/bytes.h"
#include "engine/rocks/database.h"
#include "engine/rocks/options.h"
#include "engine/rocks/sync_mark.h"

namespace sheaf::engine::rocks {
namespace {

Result<std::unique_ptr<rocksdb::DB>> Adopt(const rocksdb::Status& status, OpenedDb& opened) {
  if (status.ok()) return std::unique_ptr<rocksdb::DB>(std::exchange(opened, nullptr));
  const std::string text = status.ToString();
  if (status.IsIOError() && text.ends_with(std::strerror(EACCES)))
    return Fail(Code::kForbidden, "{}", text);
  return Fail(status.IsNoSpace() ? Code::kNoSpace : Code::kStorage, "{}", text);
}

bool ChangesKeyBelow(const rocksdb::WriteBatch& batch, std::string_view end) {
  struct Search final : rocksdb::WriteBatch::Handler {
    void Put(const rocksdb::Slice& key, const rocksdb::Slice&) override { Delete(key); }
    void Delete(const rocksdb::Slice& key) override { found |= key.ToStringView() < end; }
    rocksdb::Status DeleteRangeCF(std::uint32_t, const rocksdb::Slice& begin,
                                  const rocksdb::Slice&) override {
      Delete(begin);
      return rocksdb::Status::OK();
    }

    std::string_view end;
    bool found = false;
  } search;
  search.end = end;
  return !batch.Iterate(&search).ok() || search.found;
}

Status Rehearse(const rocksdb::Options& settings, const DataFolder& folder, ReplayFilter filter,
                const RocksOptions& options) {
  SHEAF_ASSIGN(const auto db, OpenReadOnly(settings, folder, filter));
  SHEAF_TRY(SyncMark::Check(options.folder, filter.last()));
  SHEAF_TRY(ReadStampCeiling(*db));
  return options.precondition.check ? options.precondition.check(*OpenSnapshot(*db)) : Status();
}

std::set<std::filesystem::path> FilesIn(const std::string& folder, std::error_code& error) {
  return {std::filesystem::directory_iterator(folder, error), {}};
}

// Empty if it cannot be read.
std::string CurrentManifest(const DataFolder& folder) {
  std::string name;
  std::ifstream(folder.rocksdb_path() + "/CURRENT") >> name;
  return name;
}

}  // namespace

rocksdb::WalFilter::WalProcessingOption ReplayFilter::LogRecordFound(
    unsigned long long, const std::string&, const rocksdb::WriteBatch& batch, rocksdb::WriteBatch*,
    bool*) {
  // A batch starts with the sequence number of its first change.
  const auto first = ByteReader(batch.Data()).Little<Ticket>();
  if (first > last_ + 1) return WalProcessingOption::kStopReplay;
  if (batch.Count() > 0) last_ = std::max(last_, first + batch.Count() - 1);
  return !keys_end_ || ChangesKeyBelow(batch, *keys_end_)
             ? WalProcessingOption::kContinueProcessing
             : WalProcessingOption::kIgnoreCurrentRecord;
}

Result<Ticket> LastFlushed(rocksdb::Options settings, const DataFolder& folder) {
  struct NoReplay final : rocksdb::WalFilter {
    const char* Name() const override { return "sheaf.NoReplay"; }
    WalProcessingOption LogRecord(const rocksdb::WriteBatch&, rocksdb::WriteBatch*,
                                  bool*) const override {
      return WalProcessingOption::kStopReplay;
    }
  } filter;
  // Otherwise it would open every table file.
  settings.max_open_files = 20;
  settings.skip_stats_update_on_db_open = true;
  SHEAF_ASSIGN(const auto db, OpenReadOnly(settings, folder, filter));
  return db->GetLatestSequenceNumber();
}

Result<std::unique_ptr<rocksdb::DB>> OpenReadOnly(rocksdb::Options settings,
                                                  const DataFolder& folder,
                                                  rocksdb::WalFilter& filter) {
  settings.wal_filter = &filter;
  // Otherwise even a read-only opening makes the folder.
  settings.create_if_missing = false;
  settings.info_log = SilentLogger();
  // The form without column families would open the database twice.
  std::vector<rocksdb::ColumnFamilyHandle*> handles;
  OpenedDb opened = nullptr;
  const rocksdb::Status status = rocksdb::DB::OpenForReadOnly(
      settings, folder.rocksdb_path(), {{rocksdb::kDefaultColumnFamilyName, settings}}, &handles,
      &opened);
  for (rocksdb::ColumnFamilyHandle* handle : handles) delete handle;
  return Adopt(status, opened);
}

Result<Ticket> RehearseRecovery(const rocksdb::Options& settings, const DataFolder& folder,
                                const RocksOptions& options) {
  SHEAF_ASSIGN(const Ticket flushed, LastFlushed(settings, folder));
  // The engine's own keys are the lowest.
  const std::string keys_end = std::max<std::string>(options.precondition.keys_end, "\1");
  if (Rehearse(settings, folder, ReplayFilter(flushed, keys_end), options)) return flushed;
  // RocksDB goes on past rubbish at the end of an older log only if it has replayed all before it.
  // So a refusal is left to a full replay.
  SHEAF_TRY(Rehearse(settings, folder, ReplayFilter(flushed), options));
  return flushed;
}

Result<std::unique_ptr<rocksdb::DB>> OpenWritable(const rocksdb::Options& settings,
                                                  const DataFolder& folder) {
  std::error_code error;
  const std::set<std::filesystem::path> old_files = FilesIn(folder.rocksdb_path(), error);
  const std::string old_manifest = error ? "" : CurrentManifest(folder);
  OpenedDb opened = nullptr;
  const rocksdb::Status status = rocksdb::DB::Open(settings, folder.rocksdb_path(), &opened);
  // Recovery only adds files until it has switched to a new manifest. If the disk stopped it before
  // that, nothing refers to them.
  if (!status.ok() && !old_manifest.empty() && CurrentManifest(folder) == old_manifest) {
    for (const std::filesystem::path& file : FilesIn(folder.rocksdb_path(), error)) {
      if (!old_files.contains(file)) std::filesystem::remove(file, error);
    }
  }
  return Adopt(status, opened);
}

}  // namespace sheaf::engine::rocks
