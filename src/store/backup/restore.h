#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <vector>

#include "store/catalog/access_keys.h"
#include "store/store.h"

// Restoring a whole store. table_restore.h restores one table.
namespace sheaf::store {

// Fills the start of the buffer and returns how many bytes that took: 0 only at the end.
using BackupSource = absl::FunctionRef<Result<std::size_t>(std::span<char>)>;
// Gives all of the source to `take`, which must take bytes off the front of what it gets.
Status ReadBackupSource(BackupSource source, absl::FunctionRef<Status(std::string_view&)> take);

// Fails if `Restore` would refuse the backup.
Status CheckRestorable(BackupSource source);

// Loads a backup into a store that is empty, or whose last restore did not finish, and that no
// server is using. Until it succeeds, Store::Open refuses that store. That is opened only once the
// backup's start has been read. Returns the access keys that it has brought back.
using TargetOpener = absl::FunctionRef<Result<std::unique_ptr<engine::Engine>>()>;
Result<std::vector<AccessKey>> Restore(BackupSource source, TargetOpener open_target);

}  // namespace sheaf::store
