#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "store/copy/copy_task.h"

// Copies of one table that stay in the store, at no path, until they are deleted. Each belongs to
// the path of its table, whether or not a table still stands there.
namespace sheaf::store {

struct TableBackup {
  Detached stored;  // Its `since` is the moment that it holds.
  bool is_ready = true;
  std::string name;
  std::uint64_t source_id = 0;
  Nanos source_created = 0;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

// Visits the backups that the session's caller reaches, also those that are not ready: those of one
// table, or of all if `path` is a container.
Status ForEachTableBackup(Session& session, PathView path,
                          absl::FunctionRef<void(TableBackup)> visit);
// For one that is ready. kNotFound if it is gone.
Status DeleteTableBackup(Session& session, PathView table, const TableBackup& backup);

// For the transaction that ends a copy: turns its hidden table into a backup.
Status KeepAsBackup(engine::Transaction& transaction, const CopyTask& task);

}  // namespace sheaf::store
