#include "store/catalog/resolve.h"

#include <algorithm>

#include "store/access/caller.h"
#include "store/catalog/catalog.h"
#include "store/catalog/directory.h"
#include "store/catalog/pins.h"
#include "store/catalog/stored_schema.h"
#include "store/keys/keys.h"
#include "store/scan/read_ahead.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

void CacheTable(Session& session, std::uint64_t epoch, const Table& table) {
  SessionState& state = session.state();
  state.ticket = session.TakeTicket();
  const TableCache::Entry entry{table, state.ticket};
  state.tables.Put(epoch, table.path, entry);
  StoreState& shared = session.store().state();
  const std::lock_guard lock(shared.tables_mutex);
  shared.tables.Put(epoch, table.path, entry);
}

bool FindCachedTable(Session& session, std::uint64_t epoch, Table& table) {
  SessionState& state = session.state();
  const auto use = [&](const TableCache::Entry& entry) {
    const PathView path = std::exchange(table, entry.table).path;
    table.path = path;
    state.ticket = std::max(state.ticket, entry.ticket);
  };
  if (const auto* const own = state.tables.Find(epoch, table.path)) {
    use(*own);
    return true;
  }
  StoreState& shared = session.store().state();
  const std::lock_guard lock(shared.tables_mutex);
  const auto* const entry = shared.tables.Find(epoch, table.path);
  if (entry == nullptr) return false;
  use(*entry);
  state.tables.Put(epoch, table.path, *entry);
  return true;
}

Status CompleteTable(Session& session, const Table& parent, Table& table) {
  return CompleteKeyRule(parent.definition, table.path.name(), table.definition,
                         [&] { return ReadStoredSchema(session, table); });
}

// A missing table is never cached, since a write may create it at any time.
Status LookUpTable(Session& session, Table& table) {
  const std::uint64_t epoch = session.store().engine().gate().epoch();
  if (FindCachedTable(session, epoch, table)) return {};
  DirectoryEntry entry{{table.path}};
  Table parent;
  if (table.path.is_container()) {
    SHEAF_TRY(ReadEntry(session.engine(), entry));
  } else {
    parent.path = table.path.parent();
    SHEAF_TRY(LookUpTable(session, parent));
    SHEAF_TRY(ReadChildEntry(session.engine(), parent, entry));
  }
  SHEAF_TRY(CompleteTable(session, parent, entry));
  table = static_cast<const Table&>(entry);
  if (table.exists()) CacheTable(session, epoch, table);
  return {};
}

Status CheckPin(Session& session, const Pin& pin, bool is_partition) {
  Table now{pin.path};
  SHEAF_TRY(LookUpTable(session, now));
  if (now.id == pin.id) return {};
  if (now.container != ContainerOf(pin.id)) {
    return Invalid("the marker is from another container; send it where it came from");
  }
  if (now.exists() || !is_partition) return TableGone(pin.path);
  SHEAF_ASSIGN(const bool was_renamed, IsReachable(session.engine(), pin.id));
  return was_renamed ? TableGone(pin.path) : Status();
}

Result<std::unique_ptr<engine::Reader>> SnapshotInEpoch(Session& session, std::uint64_t epoch) {
  ReadAhead* const read_ahead = session.state().read_ahead;
  return read_ahead != nullptr ? read_ahead->Snapshot(session, epoch) : session.engine().Snapshot();
}

}  // namespace

Status CompleteKeyRule(const TableDef& parent, std::string_view name, TableDef& definition,
                       SchemaSource read_schema) {
  if (parent.keys != nullptr && IsPartitionName(name)) {
    // A name that is no partition of a declared table is refused when it is created.
    if (Result<KeyRule> inherited = RuleOfPartition(*parent.keys, name)) {
      const KeyRule& own = definition.key_rule();
      if (inherited->spelling == Spelling::kUnset) inherited->spelling = own.spelling;
      if (inherited->partitioning == Partitioning::kUnset) {
        inherited->partitioning = own.partitioning;
        inherited->partition_by = own.partition_by;
      }
      definition.keys = std::make_shared<const KeyRule>(*std::move(inherited));
    }
  }
  if (definition.key_rule().schema != nullptr) return {};
  SHEAF_ASSIGN(std::shared_ptr<const Schema> schema, read_schema());
  if (schema == nullptr) return {};
  KeyRule rule = definition.key_rule();
  rule.AdoptSchema(std::move(schema));
  definition.keys = std::make_shared<const KeyRule>(std::move(rule));
  return {};
}

Status Resolve(Session& session, Table& table) {
  SHEAF_TRY(RequireResolvable(session, table.path));
  const std::vector<Pin>& pins = session.state().pins;
  for (const Pin& pin : pins) {
    if (table.path.IsWithin(pin.path)) SHEAF_TRY(CheckPin(session, pin, &pin != pins.data()));
  }
  return LookUpTable(session, table);
}

Result<Table> ResolveExisting(Session& session, PathView path) {
  Table table{path};
  SHEAF_TRY(Resolve(session, table));
  if (!table.exists()) return Fail(Code::kNotFound);
  return table;
}

Result<std::vector<std::uint64_t>> ResolveChildren(Session& session, const Table& parent,
                                                   std::span<const std::string_view> names) {
  const std::uint64_t epoch = session.store().engine().gate().epoch();
  std::vector<Path> paths(names.size(), Path(parent.path));
  std::vector<DirectoryEntry> children(names.size());
  std::vector<std::size_t> uncached;
  for (std::size_t i = 0; i < names.size(); ++i) {
    SHEAF_TRY(paths[i].AppendName(names[i]));
    children[i].path = paths[i];
    if (!FindCachedTable(session, epoch, children[i])) uncached.push_back(i);
  }
  std::string key;
  SHEAF_TRY(session.engine().Prefetch(uncached.size(), [&](std::size_t i) -> std::string_view {
    return key = EntriesOf(parent.id).begin + OrderKeyOf(names[uncached[i]]);
  }));
  // Caching takes the session's ticket, which ends what it has prefetched.
  for (const std::size_t i : uncached) {
    SHEAF_TRY(ReadChildEntry(session.engine(), parent, children[i]));
  }
  for (const std::size_t i : uncached) {
    SHEAF_TRY(CompleteTable(session, parent, children[i]));
    if (children[i].exists()) CacheTable(session, epoch, children[i]);
  }
  std::vector<std::uint64_t> ids;
  for (const Table& child : children) {
    if (child.exists()) ids.push_back(child.id);
  }
  return ids;
}

void RefreshCachedTable(Session& session, const Table& table) {
  if (table.exists()) CacheTable(session, session.store().engine().gate().epoch(), table);
}

Result<std::unique_ptr<engine::Reader>> OpenSnapshotOf(Session& session,
                                                       std::span<const PathView> paths,
                                                       std::vector<Table>& tables) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  for (const PathView path : paths) {
    SHEAF_TRY(Resolve(session, tables.emplace_back(Table{path})));
    if (!tables.back().exists()) tables.pop_back();
  }
  return SnapshotInEpoch(session, session.store().engine().gate().epoch());
}

Result<TableSnapshot> OpenTableSnapshot(Session& session, PathView path) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  TableSnapshot snapshot{.epoch = session.store().engine().gate().epoch()};
  SHEAF_ASSIGN(snapshot.table, ResolveExisting(session, path));
  SHEAF_ASSIGN(snapshot.reader, SnapshotInEpoch(session, snapshot.epoch));
  return snapshot;
}

}  // namespace sheaf::store
