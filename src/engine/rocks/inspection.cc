#include <rocksdb/convenience.h>

#include <filesystem>

#include "engine/rocks/block_watch.h"
#include "engine/rocks/data_folder.h"
#include "engine/rocks/database.h"
#include "engine/rocks/log_padding.h"
#include "engine/rocks/options.h"
#include "engine/rocks/recovery.h"
#include "engine/rocks/rocks_engine.h"
#include "engine/rocks/sync_mark.h"

namespace sheaf::engine::rocks {

Status InspectFolder(const RocksOptions& options, const Inspector& inspector) {
  SHEAF_ASSIGN(const DataFolder folder, DataFolder::Borrow(options.folder, options.format));
  // A crash cut its creation short, and the next server finishes it.
  if (folder.IsBlank()) return {};
  const std::string path = folder.rocksdb_path();
  const std::unique_ptr<rocksdb::Env> env =
      rocksdb::NewCompositeEnv(WatchReads(EndLogsAtPadding(rocksdb::FileSystem::Default())));
  rocksdb::Options settings = MakeRocksDbOptions(MemoryPlan(options.memory_bytes));
  settings.env = env.get();
  settings.info_log = SilentLogger();
  const auto verify = [&](const std::string& table) {
    const rocksdb::Status whole = rocksdb::VerifySstFileChecksum(settings, {}, table);
    if (!whole.ok()) inspector.on_damage(table, whole.ToString());
  };

  const Result<Ticket> flushed = LastFlushed(settings, folder);
  ReplayFilter filter(flushed.value_or(0));
  const auto opened = flushed ? OpenReadOnly(settings, folder, filter) : Fail(flushed.error());
  if (!opened) {
    if (opened.error().code == Code::kForbidden) {
      return Invalid("{}; run the check as the server's user", opened.error().detail);
    }
    inspector.on_damage("the store cannot be opened", opened.error().detail);
    // Some versions of RocksDB blame the manifest for a damaged table file.
    std::error_code unlisted;
    for (const auto& entry : std::filesystem::directory_iterator(path, unlisted)) {
      if (entry.path().extension() == ".sst") verify(entry.path());
    }
    return {};
  }
  const std::unique_ptr<rocksdb::DB>& db = *opened;
  if (const Status whole = SyncMark::Check(options.folder, filter.last()); !whole) {
    inspector.on_damage(path, whole.error().detail);
  }
  std::vector<rocksdb::LiveFileMetaData> files;
  db->GetLiveFilesMetaData(&files);
  for (const rocksdb::LiveFileMetaData& file : files) verify(path + file.name);
  return inspector.on_rows(*OpenSnapshot(*db), nullptr);
}

}  // namespace sheaf::engine::rocks
