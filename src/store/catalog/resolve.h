#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "store/catalog/table.h"
#include "store/store.h"

// Finding the table that a path names, through the session's cache.
namespace sheaf::store {

// For a holder of the gate: fills in `table` from its path. kGone if that breaks one of the
// session's pins.
Status Resolve(Session& session, Table& table);
// The same for a table that must exist.
Result<Table> ResolveExisting(Session& session, PathView path);

// Adds to a directory's stored key rule what it inherits as a partition of `parent`, which is
// complete, and what a named table's schema says. The schema may be null.
using SchemaSource = absl::FunctionRef<Result<std::shared_ptr<const Schema>>()>;
Status CompleteKeyRule(const TableDef& parent, std::string_view name, TableDef& definition,
                       SchemaSource read_schema);

// For a holder of the gate: caches these subdirectories of an existing table with one round trip,
// and returns the ids of those that exist.
Result<std::vector<std::uint64_t>> ResolveChildren(Session& session, const Table& parent,
                                                   std::span<const std::string_view> names);

// For a holder of the gate: replaces what is cached of a table whose `holds` it has just
// committed.
void RefreshCachedTable(Session& session, const Table& table);

// An existing table, and a view of the store in which the path names it.
struct TableSnapshot {
  Table table;
  std::unique_ptr<engine::Reader> reader;
  std::uint64_t epoch = 0;  // The gate's, when the view was taken.
};
// It holds the gate only while it runs.
Result<TableSnapshot> OpenTableSnapshot(Session& session, PathView path);
// The same for several directories, of which it adds those that exist to `tables`.
Result<std::unique_ptr<engine::Reader>> OpenSnapshotOf(Session& session,
                                                       std::span<const PathView> paths,
                                                       std::vector<Table>& tables);

}  // namespace sheaf::store
