#pragma once

#include <string>

#include "base/metrics.h"
#include "store/catalog/table.h"
#include "store/changes/change_row.h"
#include "store/keys/key_attributes.h"

namespace sheaf::store {

// How many changes this process's writes and expiries have committed to feeds.
inline metrics::Counter changes_written;

// Adds changes to the feed of a table that has one. It reuses its memory from one to the next.
class ChangeRecorder {
 public:
  // Changes lie in their items' slices if `spreads`: see kCommonSlice.
  explicit ChangeRecorder(bool spreads = false) : spreads_(spreads) {}

  // Call it before taking the stamps of an item's changes.
  static void Announce(engine::Transaction& transaction, const FeedDef& feed, const ItemKey& item);
  // At most what the feed keeps of a change between records of these sizes.
  static std::size_t BytesToKeep(const FeedDef& feed, std::size_t old_bytes, std::size_t new_bytes);

  // `change` has the item's own name, and its records as they are stored. It cannot fail.
  void Record(engine::Transaction& transaction, const Table& table, const ItemKey& item,
              ChangeRow change);
  Status RecordDrop(engine::Transaction& transaction, const Table& partition);

  // Starts the count of a transaction's changes, and adds it to the total once that has committed.
  void BeginCount() { count_ = 0; }
  void PublishCount() {
    if (count_ != 0) changes_written.Add(std::exchange(count_, 0));
  }

  // Frees the memory that one large item left behind.
  void Recycle();

 private:
  std::string_view AsRead(const KeyRule& rule, std::string_view name, std::string_view record,
                          std::string& buffer);

  bool spreads_;
  std::uint64_t count_ = 0;
  ChangeRowWriter writer_;
  KeyAttributes keys_;
  std::string name_;
  std::string old_image_;
  std::string new_image_;
};

// The directory whose feed a table's changes go to.
PathView OwnerOfFeed(const Table& table);

}  // namespace sheaf::store
