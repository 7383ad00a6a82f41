#include "store/directories.h"

#include "base/text.h"
#include "store/catalog.h"
#include "store/keys.h"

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

Status RequireEmpty(Session& session, engine::Reader& reader, const Table& table) {
  SHEAF_ASSIGN(const bool empty, IsEmpty(reader, table.directory.id, session.store().Now()));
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

// Closing the gate holds up every request, so what is sure to fail does not get that far.
enum class Needs : std::uint8_t { kAnyDirectory, kEmptyDirectory };
Status CheckBeforeClosing(Session& session, PathView path, Needs needs) {
  SHEAF_TRY(session.MayWait());
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  Table table{path};
  SHEAF_TRY(Resolve(session, *snapshot, table));
  if (!table.exists) return Fail(Code::kNotFound);
  return needs == Needs::kEmptyDirectory ? RequireEmpty(session, *snapshot, table) : Status();
}

// Runs `body` on an existing directory while no other operation uses any path.
Status ChangeAlone(Session& session, PathView path, Needs needs,
                   absl::FunctionRef<Status(CatalogWriter&, const Table&)> body) {
  SHEAF_TRY(CheckBeforeClosing(session, path, needs));
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Close(session.pace()));
  // Not a cached entry, whose `holds` may be out of date.
  Table table{path};
  SHEAF_TRY(Resolve(session, session.engine(), table));
  if (!table.exists) return Fail(Code::kNotFound);
  return ChangeCatalog(session, {ContainersGroup(), DirectoriesGroup(table.container)},
                       [&](CatalogWriter& catalog) -> Status {
                         if (needs == Needs::kEmptyDirectory)
                           SHEAF_TRY(RequireEmpty(session, catalog.transaction(), table));
                         return body(catalog, table);
                       });
}

Status Remove(Session& session, PathView path, Needs needs) {
  if (path.is_container()) SHEAF_TRY(GetDirectory(session, path));
  SHEAF_TRY(RefuseRoot(path));
  return ChangeAlone(session, path, needs, [](CatalogWriter& catalog, const Table& table) {
    return catalog.Drop(table);
  });
}

Result<bool> HasLiveItem(Session& session, engine::Reader& reader, const Table& parent,
                         std::string_view name) {
  StoredItem& item = session.buffers.item;
  SetItemKey(item.key, parent.directory.id, name);
  SHEAF_TRY(LoadItem(reader, session.pace(), session.store().Now(), item));
  return item.live;
}

}  // namespace

Result<std::vector<Container>> ListContainers(Session& session) {
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  return ReadContainers(*snapshot);
}

Status CreateContainer(Session& session, std::string_view name) {
  SHEAF_TRY(CheckContainerName(name));
  return ChangeCatalog(session, {ContainersGroup()},
                       [&](CatalogWriter& catalog) { return catalog.AddContainer(name); });
}

Status DeleteContainer(Session& session, std::string_view name) {
  Path root;
  SHEAF_TRY(root.AppendName(name));
  return ChangeAlone(
      session, root, Needs::kEmptyDirectory,
      [](CatalogWriter& catalog, const Table& table) { return catalog.RemoveContainer(table); });
}

Result<Directory> GetDirectory(Session& session, PathView path) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.pace()));
  SHEAF_ASSIGN(const Table table, ResolveExisting(session, path));
  return table.directory;
}

Status MakeDirectory(Session& session, PathView path) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.pace()));
  Table table{path};
  SHEAF_TRY(Resolve(session, session.engine().steady(), table));
  if (table.exists) return {};
  return ChangeCatalog(session, {DirectoriesGroup(table.container)},
                       [&](CatalogWriter& catalog) { return catalog.Create(table); });
}

Status ChangeDirectory(Session& session, PathView path, IfMissing if_missing,
                       absl::FunctionRef<void(Directory&)> change) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Close(session.pace()));
  Table table{path};
  SHEAF_TRY(Resolve(session, session.engine().steady(), table));
  if (!table.exists && if_missing == IfMissing::kFail) return Fail(Code::kNotFound);
  return ChangeCatalog(session, {DirectoriesGroup(table.container)},
                       [&](CatalogWriter& catalog) -> Status {
                         SHEAF_TRY(catalog.Create(table));
                         change(table.directory);
                         catalog.Save(table);
                         return {};
                       });
}

Status RemoveEmptyDirectory(Session& session, PathView path) {
  return Remove(session, path, Needs::kEmptyDirectory);
}

Status DropDirectory(Session& session, PathView path) {
  return Remove(session, path, Needs::kAnyDirectory);
}

Status RenameDirectory(Session& session, PathView from, PathView to, bool overwrite) {
  SHEAF_TRY(RefuseRoot(from));
  SHEAF_TRY(RefuseRoot(to));
  if (to.text().starts_with(std::string(from.text()) + '/')) {
    return Invalid("{} cannot move to {}, which lies inside it", Quote(from.inside()),
                   Quote(to.inside()));
  }
  return ChangeAlone(session, from, Needs::kAnyDirectory,
                     [&](CatalogWriter& catalog, const Table& source) -> Status {
                       engine::Transaction& transaction = catalog.transaction();
                       Table parent{to.parent()};
                       SHEAF_TRY(catalog.Create(parent));
                       Table target{to};
                       SHEAF_TRY(Resolve(session, transaction, target));
                       if (!overwrite) {
                         SHEAF_ASSIGN(const bool has_item,
                                      HasLiveItem(session, transaction, parent, to.name()));
                         if (has_item || target.exists) return Fail(Code::kItemExists);
                       }
                       if (from == to) return {};
                       if (target.exists) {
                         SHEAF_TRY(RequireEmpty(session, transaction, target));
                         SHEAF_TRY(catalog.Drop(target));
                       }
                       catalog.Unlink(source);
                       target.directory = source.directory;
                       catalog.Save(target);
                       return {};
                     });
}

}  // namespace sheaf::store
