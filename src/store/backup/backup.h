#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "store/backup/backup_codec.h"
#include "store/moments/moment.h"
#include "store/store.h"

// A backup holds the rows of one state of a store, so it fits any engine. It reads them from a
// snapshot, or from a moment on a cluster, whose snapshots do not last.
namespace sheaf::store {

class Backup {
 public:
  // Fixes the state, and appends the backup's start to `out`. With a `table`, it holds only that
  // directory's entry, items, bodies and stream records, and those of the directories below it.
  static Result<std::unique_ptr<Backup>> Start(Session& session, PathView table, std::string& out);
  Backup(const Backup&) = delete;
  ~Backup();

  // Appends the frames of a few MiB of rows. It may wait. After a failure to read, it appends the
  // cause, and the next call fails.
  Status Continue(std::string& out);
  bool finished() const { return stage_ == Stage::kFinished; }

 private:
  // In their order in a backup. What one stage reads may name the ranges of a later one.
  enum class Stage : std::uint8_t { kCatalog, kItems, kExtents, kBlocks, kRest, kFinished };

  explicit Backup(Store& store) : store_(store) {}

  Status FixState(Session& session, PathView table);
  Status KeepState(Session& session, PathView table);
  Status PlanTable(PathView table, BackupHeader& header);
  Status AppendRows(std::string& out);
  Status NextStage();
  Status AddSchemaRows(const Directory& table);
  // Notes what the row names, and returns whether it belongs in the backup.
  Result<bool> Examine(std::string_view key, std::string_view value);

  Store& store_;
  MomentId moment_ = 0;
  std::unique_ptr<engine::Reader> reader_;
  std::unique_ptr<engine::Cursor> cursor_;
  BackupEncoder encoder_;
  Status status_;

  Stage stage_ = Stage::kCatalog;
  // What is left of the stage: these rows, and then the rows of these ranges.
  std::deque<std::pair<std::string, std::string>> rows_;
  std::deque<engine::KeyRange> ranges_;

  std::vector<Directory> indexed_;  // The named tables that have indexes.
  // These are only for a table's backup.
  std::vector<Directory> directories_;  // In order of id.
  std::deque<engine::KeyRange> named_;  // The extents or the blocks that this stage has named.
};

}  // namespace sheaf::store
