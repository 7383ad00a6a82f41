#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "store/items/commit.h"
#include "store/items/items.h"
#include "store/keys/key_attributes.h"

namespace sheaf::store {

// Reads and changes items by name within one engine transaction. A method that fails on account of
// its arguments or of the item has written nothing, so the transaction may go on. kRestart must
// end the transaction's body.
class Edit {
 public:
  Edit(Session& session, engine::Transaction& transaction, EditLocks& locks);

  // Says that `count` items are about to be loaded. `item_at` may give a null table for none.
  using ItemAt = absl::FunctionRef<std::pair<const Table*, ItemRef>(std::size_t index)>;
  Status Prefetch(std::size_t count, ItemAt item_at);

  // Makes this the current item, and returns it as readers see it, or null. It lasts until the next
  // call.
  Result<const ItemView*> Load(const Table& table, const ItemRef& item);

  // The current item as it is stored. Only its name is set if there is none.
  const ItemView& current() const { return item_.view; }
  const ItemKey& current_key() const { return item_.key; }

  // Replaces the current item, taking a new mtime, which it returns. The image gives the expiry
  // that stays unless a time to live applies.
  Result<Nanos> Save(Table& table, NewImage image, std::optional<std::int64_t> time_to_live);

  // Whether the write's condition holds for `item`.
  Result<bool> Test(const Write& write, const ItemView* item) const;

  // Refuses a file whose `name` a declared table reads as another item's, as "log.007" is "log.7".
  Status CheckFileName(std::string_view name) const;

  Result<Nanos> Apply(Table& table, const ItemRef& item, const Write& write);
  // The same for the current item, which was loaded from `table`.
  Result<Nanos> ApplyToCurrent(Table& table, const Write& write);
  Status Move(Table& from, const ItemRef& item, Table& to, const ItemRef& new_item);

  Committer& committer() { return committer_; }
  engine::Transaction& transaction() const { return transaction_; }
  Session& session() const { return session_; }
  Nanos now() const { return now_; }
  std::size_t written_bytes() const { return committer_.written_bytes(); }
  std::size_t read_bytes() const { return read_bytes_; }
  void NoteRead(std::size_t bytes) { read_bytes_ += bytes; }

 private:
  Result<const ItemView*> LoadStored(const Table& table, const ItemRef& item);
  const ItemView* Completed(const Table& table);
  Status ConformToKeys(const Table& table, NewImage& image, const AttributesView* kept,
                       KeyAttributes::Conflict conflict);
  Status Encode(const Write& write, const expr::Update* update, const ItemView* seen,
                const ItemView* old);

  Session& session_;
  engine::Transaction& transaction_;
  Committer committer_;
  StoredItem& item_;
  const Nanos now_;
  std::size_t read_bytes_ = 0;
};

}  // namespace sheaf::store
