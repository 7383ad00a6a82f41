#include "store/files/metadata.h"

#include <array>

#include "store/files/files.h"
#include "store/items/edit.h"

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
  Table table{path.parent()};
  const GroupRef group{0, ShardingKeyOf(path.name())};
  ItemHeader header;
  SHEAF_TRY(RunEdit(session, {&table, 1}, {&group, 1}, [&](Edit& edit) -> Status {
    SHEAF_ASSIGN(const ItemView* const item, edit.Load(table, path.name()));
    SHEAF_TRY(CheckSameItem(item != nullptr ? &item->header : nullptr, if_ctime));
    if (item == nullptr) return Fail(Code::kNotFound);
    header = item->header;
    change.ApplyTo(header.permissions);
    const FileTimes shown = header.Times();
    header.set_times = FileTimes{change.modified.value_or(shown.modified),
                                 change.accessed.value_or(shown.accessed)};
    SHEAF_ASSIGN(header.mtime, edit.Save(table, header, item->attributes.encoded(), std::nullopt));
    return {};
  }));
  header.body.inline_bytes = {};
  return header;
}

Result<Directory> CreateDirectory(Session& session, PathView path, const MetadataChange& change) {
  std::array tables = {Table{path.parent()}, Table{path}};
  const GroupRef group{0, ShardingKeyOf(path.name())};
  SHEAF_TRY(RunEdit(session, tables, {&group, 1}, [&](Edit& edit) -> Status {
    if (!tables[0].exists) return Fail(Code::kNotFound);
    SHEAF_ASSIGN(const ItemView* const item, edit.Load(tables[0], path.name()));
    if (item != nullptr || tables[1].exists) return Fail(Code::kItemExists);
    SHEAF_TRY(edit.Prepare(tables[1], 0));
    change.ApplyTo(tables[1].directory);
    CatalogWriter(session, edit.transaction()).Save(tables[1]);
    return {};
  }));
  return tables[1].directory;
}

}  // namespace sheaf::store
