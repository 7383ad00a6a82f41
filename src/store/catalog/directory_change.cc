#include "store/catalog/directory_change.h"

#include "base/text.h"
#include "store/access/caller.h"
#include "store/catalog/pins.h"
#include "store/catalog/resolve.h"
#include "store/changes/history.h"
#include "store/items/records.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

Result<bool> IsEmpty(engine::Reader& reader, std::uint64_t directory, Nanos now) {
  bool empty = true;
  SHEAF_TRY(reader.ForEach(EntriesOf(directory), [&](std::string_view, std::string_view) {
    return Result<bool>(empty = false);
  }));
  if (!empty) return false;
  SHEAF_TRY(reader.ForEach(RangeOf(Space::kItems, directory),
                           [&](std::string_view key, std::string_view row) -> Result<bool> {
                             if (!IsItemKey(key)) return true;
                             ItemHeader header;
                             SHEAF_TRY(DecodeRowHeader(row, header));
                             return empty = header.ExpiredAt(now);
                           }));
  return empty;
}

// Closing the gate holds up every request, so what is sure to fail does not get that far.
Status CheckBeforeClosing(Session& session, PathView path, Needs needs) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  if (needs == Needs::kAnyDirectory) return {};
  return RequireEmpty(session, *snapshot.reader, snapshot.table);
}

Status NoteIfRedefined(CatalogWriter& catalog, const DirectoryEntry& before) {
  if (!before.definition.feed) return {};
  const Result<DirectoryEntry> after = catalog.Read(before.path);
  if (!after)
    return after.error().code == Code::kContainerNotFound ? Status() : Fail(after.error());
  if (!after->exists() || after->id != before.id) return {};
  return NoteRedefinition(catalog.transaction(), before.definition, after->definition);
}

}  // namespace

Status RequireEmpty(Session& session, engine::Reader& reader, const Table& table) {
  SHEAF_ASSIGN(const bool empty, IsEmpty(reader, table.id, session.store().Now()));
  if (empty) return {};
  return Fail(Code::kNotEmpty, "{} is not empty; delete what it holds first",
              Quote(table.path.text()));
}

Status RefuseRoot(PathView path) {
  if (!path.is_container()) return {};
  return Invalid(
      "{} is a container's root, which only DeleteContainer removes; name a directory in it",
      Quote(path.text()));
}

Status RefuseProtected(const Table& table) {
  if (!table.definition.is_protected()) return {};
  return Invalid(
      "{} is protected against deletion; first set DeletionProtectionEnabled to false, with the "
      "DynamoDB API's UpdateTable",
      Quote(table.path.text()));
}

Status ChangeAlone(Session& session, PathView path, Needs needs,
                   absl::FunctionRef<Status(CatalogWriter&, const DirectoryEntry&)> body,
                   std::span<Table> tables) {
  for (const Table& table : tables) SHEAF_TRY(RequireReach(session, table.path));
  SHEAF_TRY(CheckBeforeClosing(session, path, needs));
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.CloseGate());
  DirectoryEntry entry{{path}};
  SHEAF_TRY(ReadEntry(session.engine(), entry));
  SHEAF_TRY(CheckPinnedId(session, entry));
  if (!entry.exists()) return Fail(Code::kNotFound);
  for (Table& table : tables) SHEAF_TRY(Resolve(session, table));
  return ChangeCatalog(session, {ContainersGroup(), DirectoriesGroup(entry.container)},
                       [&](CatalogWriter& catalog) -> Status {
                         if (needs == Needs::kEmptyDirectory) {
                           SHEAF_TRY(RequireEmpty(session, catalog.transaction(), entry));
                         }
                         SHEAF_TRY(body(catalog, entry));
                         return NoteIfRedefined(catalog, entry);
                       });
}

Status Redefine(Session& session, PathView path,
                absl::FunctionRef<Status(CatalogWriter&, DirectoryEntry&)> change) {
  SHEAF_TRY(RequireReach(session, path));
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.CloseGate());
  DirectoryEntry current{{path}};
  SHEAF_TRY(ReadEntry(session.engine(), current));
  SHEAF_TRY(CheckPinnedId(session, current));
  return ChangeCatalog(session, {DirectoriesGroup(current.container)},
                       [&](CatalogWriter& catalog) -> Status {
                         SHEAF_ASSIGN(DirectoryEntry entry, catalog.Create(path));
                         SHEAF_TRY(change(catalog, entry));
                         catalog.Save(entry);
                         return NoteIfRedefined(catalog, current);
                       });
}

}  // namespace sheaf::store
