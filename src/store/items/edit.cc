#include "store/items/edit.h"

#include <algorithm>

#include "base/bytes.h"
#include "store/jobs/garbage.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

// In these two, 0 stands for never.
Nanos ExpiryAfter(Nanos now, std::int64_t seconds) {
  return seconds == 0 ? 0 : now + seconds * kNanosPerSecond;
}
bool ExpiresLater(Nanos expiry, Nanos other) {
  return other != 0 && (expiry == 0 || expiry > other);
}

// Returns how many of them exist.
Result<std::size_t> ResolveAll(Session& session, engine::PointReader& reader,
                               std::span<Table> tables) {
  std::size_t existing = 0;
  for (Table& table : tables) {
    SHEAF_TRY(Resolve(session, reader, table));
    existing += table.exists;
  }
  return existing;
}

// A missing table's groups need no lock: whoever holds the catalog is alone in creating it, and
// nobody else can name its keys until that commits.
std::span<const std::string_view> GroupsToLock(Session& session, std::span<const Table> tables,
                                               std::span<const GroupRef> groups, bool catalog,
                                               std::uint32_t inode) {
  std::vector<std::string>& keys = session.buffers.groups;
  if (keys.size() < groups.size() + 2) keys.resize(groups.size() + 2);
  auto next = keys.begin();
  for (const GroupRef& group : groups) {
    const Table& table = tables[group.table];
    if (table.exists) SetItemGroup(*next++, table.directory.id, group.key);
  }
  if (catalog) *next++ = DirectoriesGroup(tables.front().container);
  if (inode != 0) *next++ = InodeKey(tables.front().container, inode);
  session.buffers.group_views.assign(keys.begin(), next);
  return session.buffers.group_views;
}

}  // namespace

Result<const ItemView*> Edit::Load(const Table& table, std::string_view name) {
  item_.view.name = name;
  if (!table.exists) {
    item_.key.clear();
    item_.record.clear();
    item_.live = false;
    return nullptr;
  }
  item_.view.directory_inode = InodeOfDirectory(table.directory.id);
  SetItemKey(item_.key, table.directory.id, name);
  SHEAF_TRY(LoadItem(transaction_, session_.mode(), now_, item_));
  NoteRead(item_.record.size());
  return item_.IfLive();
}

Result<bool> Edit::Test(const Write& write, const ItemView* item) const {
  // Each expression's work is bounded, but a request may have thousands.
  if (write.condition != nullptr || write.update != nullptr)
    SHEAF_TRY(session_.CheckCancellation());
  return write.condition != nullptr ? write.condition->Test(item) : true;
}

Result<Nanos> Edit::Apply(Table& table, std::string_view name, const Write& write) {
  SHEAF_ASSIGN(const ItemView* const old, Load(table, name));
  if (old != nullptr && write.mode == Write::Mode::kCreate) return Fail(Code::kItemExists);
  const expr::Update* update = write.update;
  SHEAF_ASSIGN(const bool holds, Test(write, old));
  if (!holds) {
    if (write.alternate == nullptr) return Fail(Code::kConditionFailed);
    update = write.alternate;
  }
  if (write.kind == Write::Kind::kDelete) {
    SHEAF_TRY(Erase(table.container));
    return 0;
  }
  SHEAF_TRY(Encode(write, update, old));
  ItemHeader header = old != nullptr ? old->header : ItemHeader();
  header.set_times.reset();
  if (write.mode == Write::Mode::kReplace) {
    header.expires = 0;
    header.explicit_expiry = false;
  }
  return Save(table, header, session_.buffers.attributes, write.time_to_live);
}

Status Edit::Encode(const Write& write, const expr::Update* update, const ItemView* old) {
  Session::Buffers& buffers = session_.buffers;
  const bool replaces = write.mode == Write::Mode::kReplace;
  if (write.kind == Write::Kind::kUpdate) {
    return update->Apply(old, replaces ? expr::Update::Others::kDrop : expr::Update::Others::kKeep,
                         write.attributes, buffers.attributes);
  }
  if (replaces || old == nullptr) return EncodeAttributes(write.attributes, buffers.attributes);
  MergeAttributes(old->attributes, write.attributes, {}, buffers.merged);
  return EncodeAttributes(buffers.merged, buffers.attributes);
}

Result<Nanos> Edit::Save(Table& table, ItemHeader header, std::string_view attributes,
                         std::optional<std::int64_t> time_to_live) {
  SHEAF_ASSIGN(header.mtime, Stamp(header.mtime));
  if (header.ctime == 0) header.ctime = header.mtime;
  if (time_to_live) {
    SHEAF_TRY(session_.RequireFormat(2));
    header.expires = ExpiryAfter(now_, *time_to_live);
    header.explicit_expiry = true;
  } else if (table.time_to_live && !IsSchemaFile(item_.view.name)) {
    const Nanos by_default = ExpiryAfter(now_, *table.time_to_live);
    if (!header.explicit_expiry || ExpiresLater(by_default, header.expires)) {
      header.expires = by_default;
      header.explicit_expiry = false;
    }
  }
  SHEAF_TRY(Put(table, header, attributes));
  return header.mtime;
}

Status Edit::Move(Table& from, std::string_view name, Table& to, std::string_view new_name) {
  SHEAF_ASSIGN(const ItemView* const source, Load(from, name));
  if (source == nullptr) return Fail(Code::kNotFound);
  const std::string record = item_.record;
  ItemView moved;
  SHEAF_TRY(DecodeRecord(record, moved));
  DeleteRecord(transaction_, item_.key, record.size());

  SHEAF_TRY(Load(to, new_name));
  if (moved.header.body.inode != 0) moved.header.set_times = moved.header.Times();
  SHEAF_ASSIGN(moved.header.mtime, Stamp(moved.header.mtime));
  return Put(to, moved.header, moved.attributes.encoded());
}

Status Edit::Put(Table& table, const ItemHeader& header, std::string_view attributes) {
  std::string& record = session_.buffers.record;
  EncodeRecord(header, attributes, record);
  const bool had_record = !item_.record.empty();
  // Writing an item again replaces what the transaction held for it.
  const bool rewrites = had_record && item_.view.header.mtime >= first_stamp_;
  const std::size_t written = written_bytes_ + record.size() - (rewrites ? item_.record.size() : 0);
  if (written > limits::kTransactionWriteBytes) {
    return Fail(Code::kTooLarge,
                "the transaction writes at least {} bytes of items and the limit is {}; split it",
                written, limits::kTransactionWriteBytes);
  }
  const Body& body = header.body;
  SHEAF_TRY(Prepare(table, (header.expires != 0 ? Directory::kExpiring : 0) |
                               (body.inode != 0 ? Directory::kFiles : 0)));
  if (item_.key.empty()) SetItemKey(item_.key, table.directory.id, item_.view.name);

  Body unlinked = had_record ? item_.view.header.body : Body();
  if (body.inode != 0 && body.inode != unlinked.inode) {
    std::string place;
    AppendLittle(place, table.directory.id);
    transaction_.Put(InodeKey(table.container, body.inode), place.append(item_.view.name));
  }
  if (unlinked.inode == body.inode) unlinked.inode = 0;
  if (unlinked.id == body.id) unlinked.id = 0;
  SHEAF_TRY(ReleaseBody(transaction_, table.container, unlinked));
  PutRecord(transaction_, item_.key, record, item_.record.size());
  written_bytes_ = written;
  return {};
}

Status Edit::Purge(std::string_view key) {
  item_.key = key;
  SHEAF_TRY(LoadItem(transaction_, session_.mode(), now_, item_));
  return item_.live ? Status() : Erase(ContainerOf(IdOf(key)));
}

Status Edit::Erase(std::uint64_t container) {
  if (item_.record.empty()) return {};
  DeleteRecord(transaction_, item_.key, item_.record.size());
  return ReleaseBody(transaction_, container, item_.view.header.body);
}

Status Edit::Prepare(Table& table, std::uint8_t holds) {
  if (table.exists && (table.directory.holds & holds) == holds) return {};
  if (!holds_catalog_) {
    needs_catalog_ = true;
    return Fail(Code::kUnavailable);
  }
  CatalogWriter catalog(session_, transaction_);
  SHEAF_TRY(catalog.Create(table));
  table.directory.holds |= holds;
  catalog.Save(table);
  return {};
}

Result<Nanos> Edit::Stamp(Nanos above) {
  if (!IsStamp(above)) return Fail(Code::kStorage, "an item's stored mtime is damaged");
  SHEAF_ASSIGN(const Nanos stamp, transaction_.Stamp(above));
  if (first_stamp_ == 0) first_stamp_ = stamp;
  return stamp;
}

Status RunEdit(Session& session, std::span<Table> tables, std::span<const GroupRef> groups,
               absl::FunctionRef<Status(Edit&)> body, std::uint32_t inode) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.mode()));
  // Each repeat follows a table's creation or the catalog's being taken, so they are few.
  for (bool holds_catalog = false;;) {
    SHEAF_ASSIGN(const std::size_t existing,
                 ResolveAll(session, session.engine().steady(), tables));
    holds_catalog |= existing < tables.size();
    bool repeat = false;
    Status outcome = session.engine().Transact(
        GroupsToLock(session, tables, groups, holds_catalog, inode),
        [&](engine::Transaction& transaction) -> Status {
          if (holds_catalog) {
            SHEAF_ASSIGN(const std::size_t now_existing, ResolveAll(session, transaction, tables));
            repeat = now_existing != existing;
            if (repeat) return Fail(Code::kUnavailable);
          }
          Edit edit(session, transaction, holds_catalog);
          Status status = body(edit);
          repeat = edit.needs_catalog();
          return repeat ? Fail(Code::kUnavailable) : std::move(status);
        });
    if (!repeat) {
      if (outcome) session.store().NoteWrite();
      return outcome;
    }
    holds_catalog = true;
  }
}

}  // namespace sheaf::store
