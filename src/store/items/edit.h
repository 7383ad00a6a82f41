#pragma once

#include <span>
#include <string_view>

#include "store/catalog/catalog.h"
#include "store/items/items.h"

namespace sheaf::store {

// Changes to items within one engine transaction. A method that fails on account of its arguments
// or of the item has written nothing, so the transaction may go on.
class Edit {
 public:
  Edit(Session& session, engine::Transaction& transaction, bool holds_catalog)
      : session_(session),
        transaction_(transaction),
        item_(session.buffers.item),
        now_(session.store().Now()),
        holds_catalog_(holds_catalog) {}

  // Makes this the current item, and returns it, or null. It lasts until the next call.
  Result<const ItemView*> Load(const Table& table, std::string_view name);

  // What the last Load returned, if that was not null.
  const ItemView& current() const { return item_.view; }

  // Replaces the current item, taking a new mtime, which it returns. `header` gives the ctime (0
  // for now), the body and the expiry that stays unless a time to live applies.
  Result<Nanos> Save(Table& table, ItemHeader header, std::string_view attributes,
                     std::optional<std::int64_t> time_to_live);

  // Whether the write's condition holds for `item`.
  Result<bool> Test(const Write& write, const ItemView* item) const;

  Result<Nanos> Apply(Table& table, std::string_view name, const Write& write);
  Status Move(Table& from, std::string_view name, Table& to, std::string_view new_name);
  // Deletes whatever record lies at `key`, if it has expired.
  Status Purge(std::string_view key);

  // Makes sure that the table exists, and is known to hold such things as `holds`.
  Status Prepare(Table& table, std::uint8_t holds);

  engine::Transaction& transaction() const { return transaction_; }
  Session& session() const { return session_; }
  Nanos now() const { return now_; }
  std::size_t written_bytes() const { return written_bytes_; }
  std::size_t read_bytes() const { return read_bytes_; }
  void NoteRead(std::size_t bytes) { read_bytes_ += bytes; }
  // Whether a method failed because the transaction must run again, holding the catalog.
  bool needs_catalog() const { return needs_catalog_; }

 private:
  Status Encode(const Write& write, const expr::Update* update, const ItemView* old);
  Status Put(Table& table, const ItemHeader& header, std::string_view attributes);
  Status Erase(std::uint64_t container);
  Result<Nanos> Stamp(Nanos above);

  Session& session_;
  engine::Transaction& transaction_;
  StoredItem& item_;
  const Nanos now_;
  const bool holds_catalog_;
  bool needs_catalog_ = false;
  Nanos first_stamp_ = 0;
  std::size_t written_bytes_ = 0;
  std::size_t read_bytes_ = 0;
};

// A row group of one of an edit's tables.
struct GroupRef {
  std::size_t table;
  std::string_view key;

  bool operator==(const GroupRef&) const = default;
};

// Resolves `tables`, which are in one container, and runs `body` alone on `groups`, and on the
// index row of `inode` unless that is 0. The body may run several times; the last one commits.
Status RunEdit(Session& session, std::span<Table> tables, std::span<const GroupRef> groups,
               absl::FunctionRef<Status(Edit&)> body, std::uint32_t inode = 0);

}  // namespace sheaf::store
