#include "store/files/metadata.h"

#include <array>

#include "store/access/caller.h"
#include "store/catalog/catalog.h"
#include "store/files/files.h"
#include "store/items/run_edit.h"

namespace sheaf::store {
namespace {

void SetPermissions(const MetadataChange& change, auto& target) {
  if (change.mode) target.mode = (target.mode & ~kPermissionBits) | *change.mode;
  target.uid = change.uid.value_or(target.uid);
  target.gid = change.gid.value_or(target.gid);
}

}  // namespace

void MetadataChange::ApplyTo(Permissions& permissions) const { SetPermissions(*this, permissions); }

void MetadataChange::ApplyTo(Directory& directory) const {
  SetPermissions(*this, directory);
  directory.mtime = modified.value_or(directory.mtime);
  directory.atime = accessed.value_or(directory.atime);
}

Result<ItemHeader> SetItemMetadata(Session& session, PathView path, const MetadataChange& change,
                                   std::optional<Nanos> if_ctime) {
  ItemHeader header;
  SHEAF_TRY(EditItem(session, path.parent(), path.name(), [&](Edit& edit, Table& table) -> Status {
    SHEAF_ASSIGN(const ItemView* const item, edit.Load(table, path.name()));
    SHEAF_TRY(CheckSameItem(item != nullptr ? &item->header : nullptr, if_ctime));
    if (item == nullptr) return Fail(Code::kNotFound);
    header = item->header;
    change.ApplyTo(header.permissions);
    const FileTimes shown = header.Times();
    header.set_times = FileTimes{change.modified.value_or(shown.modified),
                                 change.accessed.value_or(shown.accessed)};
    SHEAF_ASSIGN(header.mtime,
                 edit.Save(table, {header, edit.current().attributes.encoded()}, std::nullopt));
    return {};
  }));
  header.body.inline_bytes = {};
  return header;
}

Result<Directory> CreateDirectory(Session& session, PathView path, const MetadataChange& change) {
  // A caller may make the directories above its tables, as its writes would, but not own them.
  const bool is_reached = Reaches(session, path);
  const AncestorAccess through_parent(session);
  // Resolving the directory itself makes the edit hold the catalog if that is missing.
  std::array tables = {Table{path.parent()}, Table{path}};
  const Table& parent = tables.front();
  const auto name_group = [&](GroupSet& groups) {
    groups.AddGroupOf(parent, path.name());
    return Status();
  };
  DirectoryEntry entry;
  SHEAF_TRY(RunEdit(session, tables, name_group, [&](Edit& edit) -> Status {
    if (!parent.exists()) return Fail(Code::kNotFound);
    SHEAF_ASSIGN(const ItemView* const item, edit.Load(parent, path.name()));
    if (item != nullptr || tables.back().exists()) return Fail(Code::kItemExists);
    CatalogWriter catalog(edit.transaction());
    SHEAF_ASSIGN(entry, catalog.Create(path));
    if (is_reached) change.ApplyTo(entry.directory);
    catalog.Save(entry);
    return {};
  }));
  return entry.directory;
}

}  // namespace sheaf::store
