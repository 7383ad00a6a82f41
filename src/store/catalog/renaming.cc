#include "store/catalog/renaming.h"

#include "base/text.h"
#include "store/catalog/catalog.h"
#include "store/catalog/directory_change.h"
#include "store/catalog/pins.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kStagedPrefix = ".staged-";

// No id is used twice, so the name tells a staged directory from a later one at its path.
std::string StagedName(std::uint64_t id) { return fmt::format("{}{:x}", kStagedPrefix, id); }

void CopySettings(const Directory& from, Directory& to) {
  to.time_to_live = from.time_to_live;
  to.mode = from.mode;
  to.uid = from.uid;
  to.gid = from.gid;
}

Result<bool> HasLiveItem(Session& session, engine::Reader& reader, std::uint64_t directory,
                         std::string_view name) {
  StoredItem& item = session.buffers.item;
  SetItemKey(item.key, directory, name);
  SHEAF_TRY(LoadItem(reader, session.mode(), session.store().Now(), item));
  return item.live;
}

// Creates the parents of `path`, and resolves it.
Result<Table> PrepareTarget(Session& session, CatalogWriter& catalog, PathView path) {
  Table parent{path.parent()};
  SHEAF_TRY(catalog.Create(parent));
  Table target{path};
  SHEAF_TRY(Resolve(session, catalog.transaction(), target));
  return target;
}

// Moves `old_table`/`below`, if it exists, to `new_table`/`below`.
Status CarryOver(Session& session, CatalogWriter& catalog, PathView old_table, PathView new_table,
                 std::string_view below) {
  Path from(old_table);
  Path to(new_table);
  SHEAF_TRY(from.Append(below));
  SHEAF_TRY(to.Append(below));
  Table source{from};
  SHEAF_TRY(Resolve(session, catalog.transaction(), source));
  if (!source.exists) return {};
  SHEAF_ASSIGN(Table target, PrepareTarget(session, catalog, to));
  if (target.exists) return Fail(Code::kItemExists, "{} exists already", Quote(to.view().text()));
  catalog.Unlink(source);
  target.directory = source.directory;
  catalog.Save(target);
  return {};
}

Status Move(Session& session, CatalogWriter& catalog, const Table& source, PathView to,
            const RenameOptions& options) {
  using enum RenameOptions::Replace;
  const std::string_view name = source.path.name();
  if (options.keep_settings && name.starts_with(kStagedPrefix) &&
      name != StagedName(source.directory.id)) {
    return TableGone(source.path);
  }
  SHEAF_ASSIGN(Table target, PrepareTarget(session, catalog, to));
  if (options.replace == kNothing) {
    SHEAF_ASSIGN(const bool has_item,
                 HasLiveItem(session, catalog.transaction(), target.parent, to.name()));
    if (has_item || target.exists) return Fail(Code::kItemExists);
  }
  if (source.path == to) return {};
  if (target.exists) {
    if (options.replace == kEmpty) SHEAF_TRY(RequireEmpty(session, catalog.transaction(), target));
    for (const std::string& below : options.keep_directories) {
      SHEAF_TRY(CarryOver(session, catalog, to, source.path, below));
    }
    SHEAF_TRY(catalog.Drop(target));
  }
  catalog.Unlink(source);
  const Directory replaced = std::exchange(target.directory, source.directory);
  if (options.keep_settings) CopySettings(replaced, target.directory);
  catalog.Save(target);
  return {};
}

}  // namespace

Status RenameDirectory(Session& session, PathView from, PathView to, const RenameOptions& options) {
  SHEAF_TRY(RefuseRoot(from));
  SHEAF_TRY(RefuseRoot(to));
  if (to.text().starts_with(std::string(from.text()) + '/')) {
    return Invalid("{} cannot move to {}, which lies inside it", Quote(from.inside()),
                   Quote(to.inside()));
  }
  return ChangeAlone(session, from, Needs::kAnyDirectory,
                     [&](CatalogWriter& catalog, const Table& source) {
                       return Move(session, catalog, source, to, options);
                     });
}

Result<Path> StageTable(Session& session, PathView path) {
  SHEAF_TRY(RefuseRoot(path));
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.store().gate().Pass(session.mode()));
  Table root{path.root()};
  SHEAF_TRY(Resolve(session, session.engine().steady(), root));
  Path staged_path;
  const auto stage = [&](CatalogWriter& catalog) -> Status {
    SHEAF_ASSIGN(const Table table, PrepareTarget(session, catalog, path));
    Table staged{.exists = true};
    Directory directory;
    // Someone may have given the name to a directory of their own.
    while (staged.exists) {
      SHEAF_ASSIGN(directory, catalog.AllocateDirectory(table.container));
      staged_path = Path(path.parent());
      SHEAF_TRY(staged_path.AppendName(StagedName(directory.id)));
      staged.path = staged_path;
      SHEAF_TRY(Resolve(session, catalog.transaction(), staged));
    }
    CopySettings(table.directory, directory);
    directory.time_to_live = table.time_to_live;
    staged.directory = directory;
    catalog.Save(staged);
    return {};
  };
  SHEAF_TRY(ChangeCatalog(session, {DirectoriesGroup(root.container)}, stage));
  return staged_path;
}

}  // namespace sheaf::store
