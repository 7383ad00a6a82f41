#include <rocksdb/convenience.h>

#include <cstring>

#include "engine/rocks/block_watch.h"
#include "engine/rocks/data_folder.h"
#include "engine/rocks/database.h"
#include "engine/rocks/log_padding.h"
#include "engine/rocks/options.h"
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
  // Otherwise even a read-only opening makes the folder.
  settings.create_if_missing = false;
  settings.info_log->SetInfoLogLevel(rocksdb::HEADER_LEVEL);

  rocksdb::DB* opened = nullptr;
  const rocksdb::Status status = rocksdb::DB::OpenForReadOnly(settings, path, &opened);
  const std::unique_ptr<rocksdb::DB> db(opened);
  if (!status.ok()) {
    if (status.IsIOError() && status.ToString().ends_with(std::strerror(EACCES))) {
      return Invalid("{}; run the check as the server's user", status.ToString());
    }
    inspector.on_damage("the store cannot be opened", status.ToString());
    return {};
  }
  if (const Status whole = SyncMark::Check(options.folder, db->GetLatestSequenceNumber()); !whole) {
    inspector.on_damage(path, whole.error().detail);
  }
  std::vector<rocksdb::LiveFileMetaData> files;
  db->GetLiveFilesMetaData(&files);
  for (const rocksdb::LiveFileMetaData& file : files) {
    const rocksdb::Status whole = rocksdb::VerifySstFileChecksum(settings, {}, path + file.name);
    if (!whole.ok()) inspector.on_damage(path + file.name, whole.ToString());
  }
  return inspector.on_rows(*OpenSnapshot(*db));
}

}  // namespace sheaf::engine::rocks
