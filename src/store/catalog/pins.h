#pragma once

#include <cstddef>
#include <cstdint>

#include "model/path.h"
#include "store/catalog/table.h"
#include "store/store.h"

namespace sheaf::store {

// Ties paths to the directories that they named when some work began. While it lives, an operation
// of the session on or below such a path fails with kGone if the path names another directory, or
// none. So work that takes many operations never mixes a table with its replacement.
//
// The session's first pin is a table, and later ones are its partitions. A partition that was
// dropped is merely missing, as deleted rows are.
class Pins {
 public:
  explicit Pins(Session& session);
  Pins(const Pins&) = delete;
  ~Pins();

  void Add(PathView path, std::uint64_t id);
  // Pins the directory that is there now, and returns its id. kNotFound if there is none.
  Result<std::uint64_t> AddCurrent(PathView path);
  // The same, for a writer, who would create a missing table.
  Status AddIfExists(PathView path);

 private:
  Session& session_;
  const std::size_t outer_;
};

// The error for work on a table that `path` no longer names.
Failure TableGone(PathView path);

// For a table that was read from the catalog itself: kGone if its path is pinned to another id.
Status CheckPinnedId(Session& session, const Table& table);

// Runs `read` with the table pinned. If the table is replaced meanwhile, it starts again on the
// replacement, provided that `may_restart` says so. A missing table is kNotFound.
Status ReadPinned(
    Session& session, PathView table, absl::FunctionRef<Status()> read,
    absl::FunctionRef<bool()> may_restart = [] { return true; });

}  // namespace sheaf::store
