#pragma once

#include <memory>
#include <string>

#include "store/backup/backup_format.h"
#include "store/store.h"

// A backup holds every row of one snapshot, so it fits any engine.
namespace sheaf::store {

class Backup {
 public:
  // Takes the snapshot, and appends the backup's start to `out`.
  static Result<Backup> Start(Session& session, std::string& out);

  // Appends about a MiB more. It may wait.
  Status Continue(std::string& out);
  bool finished() const { return cursor_ == nullptr; }

 private:
  Backup() = default;

  std::unique_ptr<engine::Reader> snapshot_;
  std::unique_ptr<engine::Cursor> cursor_;
  FrameWriter frames_;
};

// Loads a backup into a store that is empty, or whose last restore did not finish, and that no
// server is using. Until it succeeds, Store::Open refuses that store.
// It is opened only once the backup's start has been read.
using TargetOpener = absl::FunctionRef<Result<std::unique_ptr<engine::Engine>>()>;
Status Restore(FrameParser::Source source, TargetOpener open_target);

}  // namespace sheaf::store
