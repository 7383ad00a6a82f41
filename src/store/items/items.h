#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "expr/expression.h"
#include "model/path.h"
#include "store/keys/key_codec.h"
#include "store/store.h"

// Reading and writing items by name or by keys. A write creates the directories that it needs.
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
  bool keeps_expiry = false;  // Makes Mode::kReplace treat the old expiry as the other modes do.
  // Whether it must follow the table's partition columns, as a named table's items need not.
  bool is_row = false;
  // Unless it is empty, an item with another identity fails the write: see row_identity.h.
  std::span<const Attribute> identity;
};

// kNotFound if there is none. The item lasts until the session's next call.
Result<const ItemView*> GetItem(Session& session, PathView table, const ItemRef& item);
inline Result<const ItemView*> GetItem(Session& session, PathView path) {
  return GetItem(session, path.parent(), path.name());
}

// Calls `visit` for each item in turn: with null where there is no item or no table, and with an
// error for keys that can name none. Each read is atomic alone.
Status GetBatch(Session& session, PathView table, std::span<const ItemRef> items,
                absl::FunctionRef<Status(const Result<const ItemView*>&)> visit);

// Returns the item's new mtime. Deleting an absent item succeeds.
Result<Nanos> WriteItem(Session& session, PathView table, const ItemRef& item, const Write& write);
inline Result<Nanos> WriteItem(Session& session, PathView path, const Write& write) {
  return WriteItem(session, path.parent(), path.name(), write);
}

struct NamedWrite {
  ItemRef item;
  Write write;
};

// Applies each write atomically, those on one item in order, and returns the outcome of each. Much
// cheaper than as many calls of WriteItem. It first applies SortByKey, unless the caller has.
Result<std::vector<Status>> WriteBatch(Session& session, PathView table,
                                       std::span<const NamedWrite> writes, bool is_sorted = false);

// Moves an item within its container. It keeps all but its mtime. Without `overwrite`, an item or
// a directory at `to` is kItemExists.
Status RenameItem(Session& session, PathView from, PathView to, bool overwrite);

}  // namespace sheaf::store
