#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "store/catalog/table.h"
#include "store/index/entries.h"
#include "store/index/unique_locks.h"
#include "store/jobs/backlog.h"

namespace sheaf::store {

// Keeps a table's indexes true to one change of an item at a time, in two steps, so that a change
// that is refused has written nothing. A session reuses its memory.
class IndexUpkeep {
 public:
  // A unique entry that was written unchecked.
  struct Unchecked {
    TableDef definition;  // It keeps `index` alive.
    const IndexDef* index;
    IndexEntry entry;
  };

  // Works out which entries change, and returns how many bytes that writes. Each record is empty
  // for no item. kInvalidArgument if the new one does not fit an index.
  Result<std::size_t> Plan(const Table& table, const ItemKey& key, std::string_view before,
                           std::string_view after);

  // Asks `locks`, unless that is null, for the groups of the unique entries that change. Then it
  // refuses a repeated value, unless `unchecked` is set, and that gets the new entries instead.
  Status KeepUnique(engine::Transaction& transaction, const Table& table, UniqueLocks* locks,
                    std::vector<Unchecked>* unchecked, Nanos now) const;

  void Write(engine::Transaction& transaction, BacklogNotes& notes) const;

  // Frees the memory that one large item left behind.
  void Recycle();

 private:
  struct EntryChange {
    IndexEntry before;
    IndexEntry after;

    bool deletes() const { return !before.key.empty() && before.key != after.key; }
    bool puts() const {
      return !after.key.empty() && (before.key != after.key || before.row != after.row);
    }
  };

  EntryMaker maker_;
  std::vector<EntryChange> changes_;  // One for each of the table's indexes.
  std::size_t largest_record_ = 0;
};

}  // namespace sheaf::store
