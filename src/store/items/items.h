#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "expr/expression.h"
#include "model/path.h"
#include "store/store.h"

// Reading and writing items by name. A write creates the directories that it needs.
namespace sheaf::store {

// One change to one item. Refers to what the caller keeps alive.
struct Write {
  enum class Kind : std::uint8_t { kPut, kUpdate, kDelete };
  enum class Mode : std::uint8_t {
    kMerge,    // Attributes that it does not set stay.
    kReplace,  // They go.
    kCreate,   // kItemExists if there is an item.
  };

  Kind kind = Kind::kPut;
  Mode mode = Mode::kReplace;
  // Sorted, distinct and writable. kPut sets them, and so does kUpdate after its statements.
  std::span<const Attribute> attributes;
  // If it is false the write fails with kConditionFailed, unless there is an `alternate` to run.
  const expr::Condition* condition = nullptr;
  const expr::Update* update = nullptr;  // Required for kUpdate.
  const expr::Update* alternate = nullptr;
  // Seconds, or 0 for never. Without it the table's default applies, unless an earlier write asked
  // for longer; or else the expiry stays. Mode::kReplace forgets the old expiry.
  std::optional<std::int64_t> time_to_live;
};

// kNotFound if there is none. The item lasts until the session's next call.
Result<const ItemView*> GetItem(Session& session, PathView path);

// Calls `visit` for each name in turn, with null where there is no item or no table. Each read is
// atomic alone. The names are valid.
Status GetBatch(Session& session, PathView table, std::span<const std::string_view> names,
                absl::FunctionRef<Status(const ItemView*)> visit);

// Returns the item's new mtime. Deleting an absent item succeeds.
Result<Nanos> WriteItem(Session& session, PathView path, const Write& write);

struct NamedWrite {
  std::string_view name;  // Valid.
  Write write;
};

// Applies each write atomically, those on one item in order, and returns the outcome of each. Much
// cheaper than as many calls of WriteItem.
Result<std::vector<Status>> WriteBatch(Session& session, PathView table,
                                       std::span<const NamedWrite> writes);

// Moves an item within its container. It keeps all but its mtime. Without `overwrite`, an item or
// a directory at `to` is kItemExists.
Status RenameItem(Session& session, PathView from, PathView to, bool overwrite);

}  // namespace sheaf::store
