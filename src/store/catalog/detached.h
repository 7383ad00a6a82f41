#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "store/catalog/catalog.h"

// Directories that no path leads to, and that are not garbage. Each keeps its id and all that lies
// below it, so detaching or attaching one costs the same at any size. No request or job writes its
// items. Whoever changes a row of this list holds the directories of its container.
namespace sheaf::store {

struct Detached {
  // The letters are stored.
  enum class Kind : char {
    kBackup = 'b',   // See copy/table_backups.h.
    kDropped = 'd',  // See dropped.h.
    kHidden = 'h',   // See hidden.h.
    // It is attached again, and the jobs have yet to learn what it holds.
    kAttached = 'r',
  };

  Kind kind = Kind::kDropped;
  std::string path;  // Within its container: where it was, or is to be.
  Nanos since = 0;   // A stamp.
  // Another took its place. A path has one row for all such.
  bool was_replaced = false;
  Directory directory;
  std::string note;  // Its kind gives the meaning.

  std::string Key() const;
};

engine::KeyRange DetachedRows();
engine::KeyRange DetachedRows(Detached::Kind kind);
// Those whose paths start with `prefix`, in order of path.
engine::KeyRange DetachedRows(Detached::Kind kind, std::uint64_t container,
                              std::string_view prefix = {});
// Those of one path: any that was replaced, and then the others, newest first.
engine::KeyRange DetachedAt(Detached::Kind kind, std::uint64_t container, std::string_view path);

// kStorage if it is damaged.
Result<Detached> DecodeDetached(std::string_view key, std::string_view row);
Result<std::optional<Detached>> ReadDetached(engine::PointReader& reader, std::string_view key);
// Visits the range while `visit` says so. It passes over damaged rows, which `sheaf check` reports.
Status ForEachDetached(engine::Reader& reader, engine::KeyRange rows,
                       absl::FunctionRef<Result<bool>(Detached)> visit);

void PutDetached(engine::Transaction& transaction, const Detached& detached);
// Takes it off the list, for a caller that has linked its directory in the same transaction.
void NoteAttached(engine::Transaction& transaction, Detached detached);
// Takes it off the list, and has the collector free it at once.
Status DiscardDetached(Session& session, engine::Transaction& transaction,
                       const Detached& detached);
// The same in a transaction of its own, unless the row is gone or has changed hands. Returns
// whether it did so.
Result<bool> DiscardIfListed(Session& session, const Detached& detached);

}  // namespace sheaf::store
