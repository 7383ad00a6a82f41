#include "store/catalog/directories.h"

#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/access/caller.h"
#include "store/catalog/catalog.h"
#include "store/catalog/directory_change.h"
#include "store/catalog/dropped.h"
#include "store/catalog/resolve.h"
#include "store/changes/partition_changes.h"

namespace sheaf::store {
namespace {

using Disposal = absl::FunctionRef<Status(CatalogWriter&, const DirectoryEntry&, const Table&)>;

// `dispose` gets the directory's entry, and the same resolved.
Status Remove(Session& session, PathView path, Needs needs, Disposal dispose,
              std::string_view action = "drop") {
  if (path.is_container()) SHEAF_TRY(GetTable(session, path));
  SHEAF_TRY(RefuseRoot(path));
  Table place{path};
  Status removed = ChangeAlone(
      session, path, needs,
      [&](CatalogWriter& catalog, const DirectoryEntry& entry) -> Status {
        SHEAF_TRY(RefuseProtected(entry));
        SHEAF_TRY(RecordDeparture(session, catalog.transaction(), entry));
        return dispose(catalog, entry, place);
      },
      std::span(&place, IsPartitionName(path.name()) ? 1 : 0));
  return Audited(session, std::move(removed), {.action = action, .target = path.text()});
}

Status RefuseDetached(engine::Reader& reader, const Table& root, Detached::Kind kind,
                      std::string_view problem) {
  return ForEachDetached(reader, DetachedRows(kind, root.container),
                         [&](const Detached& found) -> Result<bool> {
                           return Fail(Code::kNotEmpty, "the table {} of {} {}", Quote(found.path),
                                       Quote(root.path.text()), problem);
                         });
}

}  // namespace

Result<std::vector<Container>> ListContainers(Session& session) {
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  return ReadContainers(*snapshot);
}

Status CreateContainer(Session& session, std::string_view name) {
  SHEAF_TRY(CheckContainerName(name));
  Status added = ChangeCatalog(session, {ContainersGroup()},
                               [&](CatalogWriter& catalog) { return catalog.AddContainer(name); });
  return Audited(session, std::move(added),
                 {.action = "create", .target = name, .detail = "container"});
}

Status DeleteContainer(Session& session, std::string_view name) {
  Path root;
  SHEAF_TRY(root.AppendName(name));
  std::uint64_t container = 0;
  Status removed = ChangeAlone(
      session, root, Needs::kEmptyDirectory,
      [&](CatalogWriter& catalog, const DirectoryEntry& entry) -> Status {
        SHEAF_TRY(RefuseDetached(catalog.transaction(), entry, Detached::Kind::kBackup,
                                 "has a backup; remove that with the DynamoDB API's DeleteBackup"));
        SHEAF_TRY(RefuseDetached(catalog.transaction(), entry, Detached::Kind::kHidden,
                                 "is being copied or restored; wait for that, or cancel it"));
        container = entry.container;
        return catalog.RemoveContainer(entry);
      });
  SHEAF_TRY(Audited(session, std::move(removed),
                    {.action = "drop", .target = name, .detail = "container"}));
  // The container is gone, and any that this leaves are freed when their wait ends.
  static_cast<void>(PurgeDroppedOf(session, container));
  return {};
}

Result<Table> GetTable(Session& session, PathView path) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  return ResolveExisting(session, path);
}

Result<Table> FindTable(Session& session, PathView path) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  Table table{path};
  SHEAF_TRY(Resolve(session, table));
  return table;
}

Result<Directory> GetDirectory(Session& session, PathView path) {
  const AncestorAccess through_parent(session);
  SHEAF_TRY(RequireResolvable(session, path));
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  DirectoryEntry entry{{path}};
  if (path.is_container()) {
    SHEAF_TRY(ReadEntry(session.engine(), entry));
  } else {
    SHEAF_ASSIGN(const Table parent, ResolveExisting(session, path.parent()));
    SHEAF_TRY(ReadChildEntry(session.engine(), parent, entry));
  }
  if (!entry.exists()) return Fail(Code::kNotFound);
  return entry.directory;
}

Status MakeDirectory(Session& session, PathView path) {
  const Result<Table> table = GetTable(session, path);
  if (table) return {};
  if (table.error().code != Code::kNotFound) return Fail(table.error());
  return ChangeDirectories(session, path, [&](CatalogWriter& catalog) -> Status {
    SHEAF_TRY(catalog.Create(path));
    return {};
  });
}

Result<Directory> SetDirectoryMetadata(Session& session, PathView path,
                                       absl::FunctionRef<void(Directory&)> change) {
  DirectoryEntry entry;
  SHEAF_TRY(ChangeDirectories(session, path, [&](CatalogWriter& catalog) -> Status {
    SHEAF_ASSIGN(entry, catalog.Read(path));
    if (!entry.exists()) return Fail(Code::kNotFound);
    change(entry.directory);
    catalog.Save(entry);
    return {};
  }));
  return entry.directory;
}

Status SetTimeToLive(Session& session, PathView path, std::optional<std::int64_t> seconds) {
  Status changed = Redefine(session, path, [&](CatalogWriter&, DirectoryEntry& entry) {
    entry.directory.definition.time_to_live = seconds;
    return Status();
  });
  return Audited(session, std::move(changed),
                 {.action = "redefine", .target = path.text(), .detail = "time to live"});
}

Status RemoveEmptyDirectory(Session& session, PathView path) {
  return Remove(session, path, Needs::kEmptyDirectory,
                [](CatalogWriter& catalog, const DirectoryEntry& entry, const Table&) {
                  return catalog.Drop(entry);
                });
}

Status DropDirectory(Session& session, PathView path) {
  Status dropped =
      Remove(session, path, Needs::kAnyDirectory,
             [&](CatalogWriter& catalog, const DirectoryEntry& entry, const Table& place) {
               return SetAside(session, catalog, entry, place, /*is_replaced=*/false);
             });
  // A full disk would end its wait at once.
  if (dropped || dropped.error().code != Code::kNoSpace) return dropped;
  return PurgeDirectory(session, path);
}

Status PurgeDirectory(Session& session, PathView path) {
  return Remove(
      session, path, Needs::kAnyDirectory,
      [&](CatalogWriter& catalog, const DirectoryEntry& entry, const Table&) -> Status {
        SHEAF_ASSIGN(const Nanos now, catalog.transaction().Stamp());
        catalog.Drop(entry, session.store().DueAtOnce(now));
        return {};
      },
      "purge");
}

}  // namespace sheaf::store
