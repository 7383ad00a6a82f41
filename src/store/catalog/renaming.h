#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "model/path.h"
#include "store/catalog/catalog.h"
#include "store/keys/key_rule.h"
#include "store/store.h"

// Renaming directories, and overwriting a table by renaming a staged one over it.
namespace sheaf::store {

struct RenameOptions {
  // What may stand at the target.
  enum class Replace : std::uint8_t {
    kNothing,  // An item or a directory there is kItemExists.
    kEmpty,    // A directory that holds anything is kNotEmpty.
    kAny,      // A directory there is replaced, and waits: see dropped.h.
  };
  Replace replace = Replace::kEmpty;
  // The directory takes the target's own default time to live, feed setting, mode and owner, or
  // those of a new directory if there is no target. Unless its keys differ, it also gets the
  // target's indexes.
  bool keep_settings = false;
  // Directories below the target, by their paths from it, that move into its replacement.
  std::span<const std::string> keep_directories;
};

// Moves a directory within its container in one transaction, creating the parents of `to`. A
// missing source is kNotFound, and a container's root is refused.
Status RenameDirectory(Session& session, PathView from, PathView to, const RenameOptions& options);

// For a holder of the closed gate and of the container's directories: links a directory that was
// dropped at the resolved `place`, replacing any that is there. `source` has its old path and the
// indexes that it had there. If it `has_entries` for all the indexes of its new table, none is
// built again.
Status AttachDirectory(Session& session, CatalogWriter& catalog, const DirectoryEntry& source,
                       const Table& place, bool has_entries,
                       std::span<const std::string> keep_directories);

// Makes an empty directory beside `table`, which need not exist, and returns its path. Its items
// get the table's default time to live, `keys`, and indexes like the table's if it `keeps_indexes`.
// Should it be dropped, and then made again by a write, renaming it with `keep_settings` is kGone,
// so that a part of its rows never replaces a table.
Result<Path> StageTable(Session& session, PathView table, const SharedKeyRule& keys = nullptr,
                        bool keeps_indexes = true);

}  // namespace sheaf::store
