#include "store/items/commit.h"

#include <algorithm>

#include "base/bytes.h"
#include "store/catalog/catalog.h"
#include "store/catalog/stored_schema.h"
#include "store/changes/history.h"
#include "store/index/redefinition.h"
#include "store/jobs/garbage.h"
#include "store/state.h"
#include "store/streams/shards.h"

namespace sheaf::store {
namespace {

Status RequireLock(EditLocks::State& lock) {
  if (lock == EditLocks::State::kHeld) return {};
  lock = EditLocks::State::kNeeded;
  return Fail(Code::kRestart);
}

Status CheckWrittenBytes(std::size_t written) {
  if (written <= limits::kTransactionWriteBytes) return {};
  return Fail(Code::kTooLarge,
              "the transaction writes at least {} bytes of items and the limit is {}; split it",
              written, limits::kTransactionWriteBytes);
}

}  // namespace

Committer::Committer(Session& session, engine::Transaction& transaction, EditLocks& locks)
    : session_(session), transaction_(transaction), locks_(locks) {
  session.state().notes.Clear();
  session.state().changes.BeginCount();
}

Result<Change> Committer::Commit(Table& table, StoredItem& before, const NewImage* after,
                                 Cause cause) {
  const bool is_request = cause == Cause::kWrite || cause == Cause::kMove;
  if (is_request && before.view.name == kSchemaFile) [[unlikely]] {
    if (after == nullptr && !before.is_stored()) return Change();
    SHEAF_TRY(PrepareSchemaChange(table, after));
  }
  if (after != nullptr && (after->header.shard || table.definition.stream)) [[unlikely]] {
    SHEAF_TRY(CheckShardWrite(table, before.view.name, after->header, cause == Cause::kMove));
  }
  if (after == nullptr && !before.is_stored()) return Change();
  if (table.definition.feed && !IsSchemaFile(before.view.name)) {
    return WriteWithFeed(table, before, after, cause);
  }
  return Write(table, before, after, cause);
}

Result<Change> Committer::Write(Table& table, StoredItem& before, const NewImage* after,
                                Cause cause) {
  return after != nullptr ? Put(table, before, *after) : Delete(table, before, cause);
}

Result<Change> Committer::WriteWithFeed(Table& table, StoredItem& before, const NewImage* after,
                                        Cause cause) {
  const FeedDef& feed = *table.definition.feed;
  const std::size_t kept = ChangeRecorder::BytesToKeep(
      feed, before.record.size(), after != nullptr ? after->attributes.size() : 0);
  SHEAF_TRY(CheckWrittenBytes(written_bytes_ + kept));
  SHEAF_TRY(ReserveMemory(kept));
  ChangeRecorder::Announce(transaction_, feed, before.key);
  // An expired item that is written again leaves first.
  const bool replaces_expired = after != nullptr && before.is_stored() && !before.live;
  SHEAF_ASSIGN(const Nanos expiry_stamp, replaces_expired ? Stamp(0) : 0);
  written_bytes_ += kept;
  Result<Change> change = Write(table, before, after, cause);
  if (!change) {
    written_bytes_ -= kept;
    return change;
  }
  // The groups of a partition that this transaction has created are not among those that it named.
  if (locks_.catalog == EditLocks::State::kHeld) transaction_.Adopt(before.key.group());

  using enum ChangeKind;
  const auto record = [&](ChangeKind kind, Nanos stamp, std::string_view from,
                          std::string_view to) {
    session_.state().changes.Record(transaction_, table, before.key,
                                    {kind, 0, stamp, first_stamp_, before.view.name, from, to});
  };
  if (replaces_expired) record(kExpire, expiry_stamp, change->before, {});
  if (after == nullptr) {
    const bool has_expired = !before.live || cause == Cause::kExpire;
    record(has_expired ? kExpire : kDelete, change->stamp, change->before, {});
  } else if (before.live) {
    record(kUpdate, change->stamp, change->before, change->after);
  } else {
    record(kInsert, change->stamp, {}, change->after);
  }
  return change;
}

Result<Change> Committer::Put(Table& table, StoredItem& before, const NewImage& after) {
  ItemHeader header = after.header;
  SHEAF_ASSIGN(header.mtime, Stamp(header.mtime));
  if (header.ctime == 0) header.ctime = header.mtime;
  SHEAF_TRY(ReserveMemory(after.attributes.size()));
  std::string& record = session_.state().record;
  EncodeRecord(header, after.attributes, record);

  // Writing an item again replaces what the transaction held for it.
  const bool rewrites = before.is_stored() && before.view.header.mtime >= first_stamp_;
  const bool has_indexes = table.definition.indexes != nullptr;
  SHEAF_ASSIGN(const std::size_t entry_bytes, has_indexes ? PlanIndexes(table, before, record) : 0);
  const std::size_t written =
      written_bytes_ + entry_bytes + record.size() - (rewrites ? before.record.size() : 0);
  SHEAF_TRY(CheckWrittenBytes(written));
  if (session_.store().engine().format() < 2) {
    SHEAF_ASSIGN(const AttributesView attributes, AttributesView::Parse(after.attributes));
    if (attributes.needs_format_2()) SHEAF_TRY(session_.RequireFormat(2));
  }
  const Body& body = header.body;
  SHEAF_TRY(PrepareTable(
      table, (header.expires != 0 ? kHoldsExpiring : 0) | (body.inode != 0 ? kHoldsFiles : 0)));
  if (before.key.table() != table.id) {
    before.key.SetTable(table.id);
    if (has_indexes) SHEAF_TRY(PlanIndexes(table, before, record));
  }

  Body unlinked = before.is_stored() ? before.view.header.body : Body();
  if (body.inode != 0 && body.inode != unlinked.inode) {
    std::string place;
    AppendLittle(place, table.id);
    transaction_.Put(InodeKey(table.container, body.inode), place.append(before.view.name));
  }
  if (unlinked.inode == body.inode) unlinked.inode = 0;
  if (unlinked.id == body.id) unlinked.id = 0;
  ReleaseBody(table, unlinked, header.mtime);
  PutRecord(transaction_, before.key, record, before.record.size());
  if (has_indexes) session_.state().index_upkeep.Write(transaction_, session_.state().notes);
  written_bytes_ = written;
  session_.state().notes.NotePut(before.key, header.expires);
  if (const std::string_view name = table.definition.expiry_attribute(); !name.empty()) {
    const auto attributes = AttributesView::Parse(after.attributes).value_or(AttributesView());
    session_.state().notes.NotePut(before.key, DueTimeOf(attributes, name, header.mtime));
  }
  return Change{header.mtime, before.record, record};
}

Result<Change> Committer::Delete(const Table& table, const StoredItem& before, Cause cause) {
  // An item with a damaged mtime can still be deleted.
  SHEAF_ASSIGN(const Nanos stamp, Stamp(0));
  if (table.definition.indexes != nullptr) {
    SHEAF_TRY(PlanIndexes(table, before, {}));
    session_.state().index_upkeep.Write(transaction_, session_.state().notes);
  }
  DeleteRecord(transaction_, before.key, before.record.size());
  const Body& body = before.view.header.body;
  if (cause == Cause::kDrop) {
    // The body has waited with its table, and the table's whole range is about to go.
    ReleaseBody(table, body, session_.store().DueAtOnce(stamp));
  } else {
    if (cause != Cause::kMove) ReleaseBody(table, body, stamp);
    if (const ItemHeader& header = before.view.header; header.shard) {
      ReleaseRecords(transaction_, before.key, header, header.shard->last + 1, stamp);
    }
    session_.state().notes.NoteDeletion(before.key, before.record.size());
  }
  return Change{.stamp = stamp, .before = before.record};
}

Status Committer::PrepareTable(Table& table, std::uint8_t holds) {
  if (table.exists() && (table.holds & holds) == holds) return {};
  SHEAF_TRY(RequireLock(locks_.catalog));
  CatalogWriter catalog(transaction_);
  SHEAF_ASSIGN(DirectoryEntry entry, catalog.Create(table.path));
  entry.holds = entry.directory.holds |= holds;
  catalog.Save(entry);
  if (!table.exists()) created_tables_.push_back(entry.id);
  table.parent = entry.parent;
  table.id = entry.id;
  table.holds = entry.holds;
  return {};
}

Status Committer::PrepareSchemaChange(const Table& table, const NewImage* after) {
  // A schema that is written shows that by its mtime, and one that is removed leaves no trace.
  if (after == nullptr && table.definition.feed) {
    SHEAF_TRY(RequireLock(locks_.catalog));
    SHEAF_TRY(NoteBreak(transaction_, table.definition, FeedState::Break::kDefinition));
  }
  SHEAF_ASSIGN(const auto schema,
               RedefinedSchema(session_, transaction_, table,
                               after != nullptr ? &after->header.body : nullptr));
  // No session has cached the definition of a table that is missing.
  if (!schema || !table.exists()) return {};
  SHEAF_TRY(RequireLock(locks_.closed_gate));
  if (std::ranges::count(locks_.redefined, table.path) == 0) locks_.redefined.push_back(table.path);
  if (table.definition.indexes == nullptr) return {};
  SHEAF_TRY(RequireLock(locks_.catalog));
  CatalogWriter catalog(transaction_);
  return FollowSchema(session_, catalog, table, *schema);
}

Result<std::size_t> Committer::PlanIndexes(const Table& table, const StoredItem& before,
                                           std::string_view after) {
  IndexUpkeep& upkeep = session_.state().index_upkeep;
  SHEAF_ASSIGN(const std::size_t bytes, upkeep.Plan(table, before.key, before.record, after));
  if (!table.exists()) return bytes;
  // Until this transaction commits, nobody else can name the groups of a table that it created.
  const bool needs_locks = !locks_.is_alone && std::ranges::count(created_tables_, table.id) == 0;
  SHEAF_TRY(upkeep.KeepUnique(transaction_, table, needs_locks ? &locks_.unique : nullptr,
                              defers_checks_ ? &unchecked_ : nullptr, session_.store().Now()));
  return bytes;
}

Status Committer::CheckDeferred() {
  if (locks_.unique.lacks_any()) return Fail(Code::kRestart);
  for (std::size_t i = 0; i < unchecked_.size(); ++i) {
    const auto& [definition, index, entry] = unchecked_[i];
    Status checked = CheckUnique(transaction_, *index, definition.key_rule(), entry,
                                 /*is_written=*/true, session_.store().Now());
    if (checked) continue;
    checked.error().operation = i;
    return checked;
  }
  return {};
}

Status Committer::AdmitRecord(std::size_t record_bytes) {
  SHEAF_TRY(session_.RequireBlocking());
  return ReserveMemory(record_bytes);
}

Status Committer::ReserveMemory(std::size_t record_bytes) {
  // What is written already lies in the transaction, and is copied once more by the commit.
  return session_.state().memory.Reserve(2 * written_bytes_ +
                                         ItemMemory::kCopiesToWrite * record_bytes);
}

Result<Nanos> Committer::Stamp(Nanos above) {
  if (!IsStamp(above)) return Fail(Code::kStorage, "an item's stored mtime is damaged");
  SHEAF_ASSIGN(const Nanos stamp, transaction_.Stamp(above));
  if (first_stamp_ == 0) first_stamp_ = stamp;
  return stamp;
}

void Committer::ReleaseBody(const Table& table, const Body& body, Nanos since) {
  if (body.inode != 0) transaction_.Delete(InodeKey(table.container, body.inode));
  if (body.id == 0) return;
  PutGarbage(transaction_,
             {.kind = Garbage::Kind::kBody, .id = body.id, .detail = body.size, .since = since});
}

void PublishChanges(Session& session) {
  session.state().notes.PublishTo(session.store().state().backlog);
  session.state().changes.PublishCount();
}

}  // namespace sheaf::store
