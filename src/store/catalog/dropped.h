#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/catalog/detached.h"

// Dropped and replaced directories, which wait for Options::keep_dropped and can come back
// meanwhile.
namespace sheaf::store {

// Whether the space of dropped tables is wanted now. It may take long.
bool IsLowOnDisk(Store& store);

// For a holder of the closed gate and of the container's directories: takes `entry` from its place,
// which is resolved in `place`, and has it wait.
Status SetAside(Session& session, CatalogWriter& catalog, const DirectoryEntry& entry,
                const Table& place, bool is_replaced);

struct DroppedPage {
  std::vector<Detached> tables;
  std::string next_marker;  // Empty after the last.
};
// Those whose paths are `directory` or lie below it, in the order of DetachedRows.
Result<DroppedPage> ListDropped(Session& session, PathView directory, std::string_view marker,
                                std::size_t limit);

struct UndropOptions {
  std::uint64_t id = 0;  // 0 for the one that left last.
  // A directory at the target is replaced, and waits in its turn. Otherwise it is kNotEmpty.
  bool replaces = false;
  // As in RenameOptions, except for those that the returning table has itself.
  std::span<const std::string> keep_directories;
};
// Puts a directory that waits at `path` at `to`, in the same container. kNotFound if there is none.
Status UndropTable(Session& session, PathView path, PathView to, const UndropOptions& options);

// Frees the one that waits at `path` with this id, or all there if that is 0. kNotFound for none.
Status PurgeDropped(Session& session, PathView path, std::uint64_t id);
// Frees all of a container that is gone.
Status PurgeDroppedOf(Session& session, std::uint64_t container);

}  // namespace sheaf::store
