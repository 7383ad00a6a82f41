#include "store/catalog/definitions.h"

#include <fmt/ranges.h>

#include <set>

#include "base/text.h"
#include "model/names.h"
#include "store/access/audit_trail.h"
#include "store/catalog/directories.h"
#include "store/catalog/directory_change.h"
#include "store/catalog/resolve.h"
#include "store/changes/feed_settings.h"
#include "store/index/redefinition.h"
#include "store/scan/table_scan.h"

namespace sheaf::store {
namespace {

Status RequireUndeclared(Session& session, engine::Reader& reader, const Table& table) {
  if (table.definition.stream) {
    return Fail(Code::kNotEmpty, "{} is a stream; drop it, or choose another path",
                Quote(table.path.text()));
  }
  const Status empty = RequireEmpty(session, reader, table);
  if (!empty && empty.error().code != Code::kNotEmpty) return empty;
  if (empty && !table.definition.key_rule().is_declared()) return {};
  return Fail(Code::kNotEmpty, "{} exists, and is not empty; drop it, or choose another path",
              Quote(table.path.text()));
}

Status CheckIndexesAcross(const Table& table, std::string_view partition_column) {
  for (const IndexDef& index : table.definition.all_indexes())
    SHEAF_TRY(CheckUniqueAcross(index, partition_column));
  return {};
}

// Expired items would be misread under the new layout, so they leave with the directory's id.
Status ShedOldRows(CatalogWriter& catalog, DirectoryEntry& entry) {
  bool has_rows = false;
  SHEAF_TRY(catalog.transaction().ForEach(RangeOf(Space::kItems, entry.id),
                                          [&](std::string_view, std::string_view) {
                                            has_rows = true;
                                            return Result<bool>(false);
                                          }));
  if (!has_rows) return {};
  SHEAF_TRY(catalog.Drop(entry));
  SHEAF_ASSIGN(const Directory fresh, catalog.AllocateDirectory(entry.container));
  entry.directory.id = fresh.id;
  entry.directory.definition.closed_feeds = nullptr;
  // A build names its table by the old id.
  const TableDef old = entry.directory.definition;
  for (const IndexDef& index : old.all_indexes()) RemoveIndex(catalog, entry.directory, index.id);
  SHEAF_TRY(CopyIndexes(catalog, old, entry.directory, /*is_empty=*/true));
  return ApplyFeed(catalog.transaction(), entry.directory, old.feed);
}

}  // namespace

Status DeclareTable(Session& session, PathView path, const KeyRule& keys,
                    const TableAlteration& settings) {
  SHEAF_TRY(session.RequireBlocking());
  if (path.is_container() || IsPartitionName(path.name())) {
    return Invalid(
        "{} names a container or a partition; give the table a name without '=' inside a "
        "container",
        Quote(path.text()));
  }
  // Closing the gate holds up every request, so what is sure to fail does not get that far.
  if (const Result<TableSnapshot> old = OpenTableSnapshot(session, path)) {
    SHEAF_TRY(RequireUndeclared(session, *old->reader, old->table));
  }
  Status declared =
      Redefine(session, path, [&](CatalogWriter& catalog, DirectoryEntry& entry) -> Status {
        SHEAF_TRY(RequireUndeclared(session, catalog.transaction(), entry));
        for (const KeyColumn& column : keys.partition_by)
          SHEAF_TRY(CheckIndexesAcross(entry, column.name));
        SHEAF_TRY(ShedOldRows(catalog, entry));
        entry.directory.definition.keys = std::make_shared<const KeyRule>(keys);
        SHEAF_TRY(ApplyAlteration(catalog, entry, settings, /*is_empty=*/true));
        return session.RequireFormat(2);
      });
  return Audited(session, std::move(declared),
                 {.action = "create", .target = path.text(), .detail = "table"});
}

Status CheckPartitionColumns(std::span<const std::string> names) {
  std::set<std::string_view> seen;
  for (const std::string& name : names) {
    SHEAF_TRY(CheckWritableAttribute(name));
    if (!seen.insert(name).second) {
      return Invalid("the partition column {} is given twice", Quote(name));
    }
    if (name.find_first_of("=/") != std::string::npos) {
      return Invalid("the name of the partition column {} holds '=' or '/'; rename it",
                     Quote(name));
    }
  }
  return {};
}

Status DefineNaming(Session& session, PathView path, const Naming& naming, IfDefined if_defined) {
  return Redefine(session, path, [&](CatalogWriter& catalog, DirectoryEntry& entry) -> Status {
    TableDef& definition = entry.directory.definition;
    if (definition.key_rule().is_declared()) return {};
    if (!naming.partition_by.empty() && definition.key_rule().partition_by.empty()) {
      SHEAF_ASSIGN(const bool holds_rows, HoldsRows(session, catalog.transaction(), entry));
      if (holds_rows) return OtherPartitioning(path, {}, naming.partition_by);
    }
    for (const std::string& column : naming.partition_by)
      SHEAF_TRY(CheckIndexesAcross(entry, column));
    definition.keys = WithNaming(definition.key_rule(), naming, if_defined);
    return session.RequireFormat(2);
  });
}

Failure OtherPartitioning(PathView table, std::span<const std::string> stored,
                          std::span<const std::string> given) {
  const auto describe = [](std::span<const std::string> columns) {
    return columns.empty() ? "no column" : Quote(fmt::to_string(fmt::join(columns, ", ")));
  };
  return Invalid(
      "{} is partitioned by {}, and not by {}; leave out the partition columns, or "
      "overwrite the table",
      Quote(table.text()), describe(stored), describe(given));
}

SharedKeyRule WithNaming(KeyRule keys, const Naming& naming, IfDefined if_defined) {
  const auto takes = [&](auto given, auto stored) {
    using Part = decltype(given);
    return given != Part::kUnset && (stored == Part::kUnset || if_defined == IfDefined::kReplace);
  };
  if (takes(naming.spelling, keys.spelling)) keys.spelling = naming.spelling;
  if (takes(naming.partitioning, keys.partitioning)) {
    keys.partitioning = naming.partitioning;
    keys.partition_by.clear();
    for (const std::string& name : naming.partition_by) keys.partition_by.push_back({name});
  }
  return std::make_shared<const KeyRule>(std::move(keys));
}

}  // namespace sheaf::store
