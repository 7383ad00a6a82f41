#include "store/catalog/directories.h"

#include "store/catalog/catalog.h"
#include "store/catalog/directory_change.h"

namespace sheaf::store {
namespace {

Status Remove(Session& session, PathView path, Needs needs) {
  if (path.is_container()) SHEAF_TRY(GetDirectory(session, path));
  SHEAF_TRY(RefuseRoot(path));
  return ChangeAlone(session, path, needs, [](CatalogWriter& catalog, const Table& table) {
    return catalog.Drop(table);
  });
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
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.mode()));
  SHEAF_ASSIGN(const Table table, ResolveExisting(session, path));
  return table.directory;
}

Status MakeDirectory(Session& session, PathView path) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.mode()));
  Table table{path};
  SHEAF_TRY(Resolve(session, session.engine().steady(), table));
  if (table.exists) return {};
  return ChangeCatalog(session, {DirectoriesGroup(table.container)},
                       [&](CatalogWriter& catalog) { return catalog.Create(table); });
}

Status ChangeDirectory(Session& session, PathView path, IfMissing if_missing,
                       absl::FunctionRef<void(Directory&)> change) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Close(session.mode()));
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

}  // namespace sheaf::store
