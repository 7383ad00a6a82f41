#include "store/index/upkeep.h"

#include <algorithm>

namespace sheaf::store {

Result<std::size_t> IndexUpkeep::Plan(const Table& table, const ItemKey& key,
                                      std::string_view before, std::string_view after) {
  const Indexes& indexes = *table.definition.indexes;
  const KeyRule& rule = table.definition.key_rule();
  changes_.resize(indexes.size());
  largest_record_ = std::max({largest_record_, before.size(), after.size()});
  for (EntryChange& change : changes_) change.before.key.clear(), change.after.key.clear();

  if (!before.empty()) SHEAF_TRY(maker_.Start(rule, key.bytes(), before));
  for (std::size_t i = 0; i < indexes.size() && !before.empty(); ++i) {
    // An item that is too long for an index has no entry there, and will end its build.
    if (indexes[i].is_kept()) static_cast<void>(maker_.Make(indexes[i], changes_[i].before));
  }
  if (!after.empty()) SHEAF_TRY(maker_.Start(rule, key.bytes(), after));
  std::size_t bytes = 0;
  for (std::size_t i = 0; i < indexes.size() && !after.empty(); ++i) {
    IndexEntry& entry = changes_[i].after;
    if (indexes[i].is_kept()) SHEAF_TRY(maker_.Make(indexes[i], entry));
    if (!changes_[i].puts()) continue;
    if (entry.unique_bytes != 0) SHEAF_TRY(CheckUniqueIn(indexes[i], table.path));
    bytes += entry.key.size() + entry.row.size();
  }
  return bytes;
}

Status IndexUpkeep::KeepUnique(engine::Transaction& transaction, const Table& table,
                               UniqueLocks* locks, std::vector<Unchecked>* unchecked,
                               Nanos now) const {
  const auto holds = [locks](const IndexEntry& entry) {
    return locks == nullptr || locks->Require(engine::GroupOf(entry.key));
  };
  for (std::size_t i = 0; i < changes_.size(); ++i) {
    const auto& [before, after] = changes_[i];
    // On a cluster, a group that is emptied under its lock also loses its guard.
    if (changes_[i].deletes() && before.unique_bytes != 0) holds(before);
    // A later expiry can make an entry meet one that took its values when it seemed to have ended.
    const bool is_new =
        before.key != after.key || before.expires != after.expires || before.unique_bytes == 0;
    if (after.key.empty() || after.unique_bytes == 0 || !is_new || !holds(after)) continue;
    const IndexDef& index = (*table.definition.indexes)[i];
    if (unchecked != nullptr) {
      unchecked->push_back(
          {table.definition, &index, {after.key, {}, after.unique_bytes, after.expires}});
    } else {
      SHEAF_TRY(CheckUnique(transaction, index, table.definition.key_rule(), after,
                            /*is_written=*/false, now));
    }
  }
  return {};
}

void IndexUpkeep::Write(engine::Transaction& transaction, BacklogNotes& notes) const {
  for (const EntryChange& change : changes_) {
    if (change.deletes()) {
      transaction.Delete(change.before.key);
      notes.NoteDeletion(ItemKey::OfRow(change.before.key), change.before.row.size());
    }
    if (change.puts()) transaction.Put(change.after.key, change.after.row);
  }
}

void IndexUpkeep::Recycle() {
  if (largest_record_ > 64 * limits::kKiB) *this = IndexUpkeep();
}

}  // namespace sheaf::store
