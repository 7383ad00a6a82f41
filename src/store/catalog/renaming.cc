#include "store/catalog/renaming.h"

#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/catalog/catalog.h"
#include "store/catalog/directory_change.h"
#include "store/catalog/dropped.h"
#include "store/catalog/pins.h"
#include "store/catalog/staged_names.h"
#include "store/changes/feed_settings.h"
#include "store/changes/history.h"
#include "store/changes/partition_changes.h"
#include "store/index/redefinition.h"
#include "store/items/records.h"

namespace sheaf::store {
namespace {

void CopySettings(const Directory& from, Directory& to) {
  to.definition.time_to_live = from.definition.time_to_live;
  to.definition.properties = from.definition.properties;
  if (!to.definition.expiry_attribute().empty()) to.holds |= kHoldsExpiring;
  to.mode = from.mode;
  to.uid = from.uid;
  to.gid = from.gid;
}

bool HaveOtherKeys(const KeyRule& a, const KeyRule& b) {
  return a.key.exists() && b.key.exists() && (a.key != b.key || a.sorting_key != b.sorting_key);
}

Result<bool> HasLiveItem(Session& session, engine::Reader& reader, const Table& parent,
                         std::string_view name) {
  std::string row;
  SHEAF_ASSIGN(const bool found, reader.Get(parent.codec().KeyOf(name).bytes(), row));
  if (!found) return false;
  ItemHeader header;
  SHEAF_TRY(DecodeRowHeader(row, header));
  return !header.ExpiredAt(session.store().Now());
}

// Whether `name` is that of the directory, or of a partition of the same table around it.
bool LiesInPartition(PathView directory, std::string_view name) {
  // A staged directory stands beside the one that it replaces.
  if (IsStagedName(directory.name())) directory = directory.parent();
  for (; IsPartitionName(directory.name()); directory = directory.parent()) {
    if (directory.name() == name) return true;
  }
  return false;
}

// A table is read by one rule, so a directory becomes a partition only if it has the table's keys.
Status CheckFitsAsPartition(CatalogWriter& catalog, const DirectoryEntry& source, PathView to) {
  if (!IsPartitionName(to.name())) return {};
  SHEAF_ASSIGN(const DirectoryEntry parent, catalog.Read(to.parent()));
  SHEAF_ASSIGN(const SharedKeyRule wanted, KeysOfNewDirectory(parent, to.name()));
  const KeyRule& keys = source.directory.definition.key_rule();
  if (wanted == nullptr && !keys.is_declared()) return {};
  if (wanted == nullptr || !wanted->NamesItemsAs(keys) ||
      wanted->partition_by != keys.partition_by) {
    return Invalid(
        "{} would become a partition of {}, which has other keys or partition columns; give it a "
        "name without '='",
        Quote(source.path.inside()), Quote(to.parent().text()));
  }
  for (PathView level = to; IsPartitionName(level.name()); level = level.parent()) {
    const std::string_view column = level.name().substr(0, level.name().find('='));
    const bool is_key = column == keys.key.name || column == keys.sorting_key.name;
    if (is_key && !LiesInPartition(source.path, level.name())) {
      return Invalid("{} is a key, which a rename cannot change; write the rows again",
                     Quote(column));
    }
  }
  return {};
}

// Directories by their paths from the table that they lay in.
using CarriedDirectories = std::vector<std::pair<std::string_view, Directory>>;

// Unlinks those of the directories below `table` that exist.
Result<CarriedDirectories> TakeOut(CatalogWriter& catalog, PathView table,
                                   std::span<const std::string> directories) {
  CarriedDirectories carried;
  for (const std::string& below : directories) {
    Path path(table);
    SHEAF_TRY(path.Append(below));
    SHEAF_ASSIGN(const DirectoryEntry entry, catalog.Read(path));
    if (!entry.exists()) continue;
    catalog.Unlink(entry);
    carried.emplace_back(below, entry.directory);
  }
  return carried;
}

Status PutBack(CatalogWriter& catalog, PathView table, const CarriedDirectories& carried) {
  for (const auto& [below, directory] : carried) {
    Path path(table);
    SHEAF_TRY(path.Append(below));
    SHEAF_ASSIGN(DirectoryEntry entry, catalog.CreateParents(path));
    if (entry.exists()) {
      return Fail(Code::kItemExists, "{} exists already", Quote(path.view().text()));
    }
    entry.directory = directory;
    catalog.Save(entry);
  }
  return {};
}

Status RefuseFeedInPartition(const DirectoryEntry& source, PathView to) {
  if (!source.directory.definition.feed || !IsPartitionName(to.name())) return {};
  return Invalid("{} would become a partition, which has no feed of its own; turn its feed off",
                 Quote(source.path.inside()));
}

// Takes away the directory at `place`, if there is one, and returns what is to stay of it.
Result<CarriedDirectories> Vacate(Session& session, CatalogWriter& catalog, const Table& place,
                                  const RenameOptions& options) {
  SHEAF_ASSIGN(const DirectoryEntry target, catalog.Read(place.path));
  if (!target.exists()) return CarriedDirectories();
  if (!options.keep_settings) SHEAF_TRY(RefuseProtected(target));
  SHEAF_TRY(RecordDeparture(session, catalog.transaction(), target));
  if (options.replace != RenameOptions::Replace::kAny) {
    SHEAF_TRY(RequireEmpty(session, catalog.transaction(), target));
    SHEAF_TRY(catalog.Drop(target));
    return CarriedDirectories();
  }
  SHEAF_ASSIGN(CarriedDirectories carried, TakeOut(catalog, place.path, options.keep_directories));
  SHEAF_TRY(SetAside(session, catalog, target, place, /*is_replaced=*/true));
  return carried;
}

Status Move(Session& session, CatalogWriter& catalog, const DirectoryEntry& source,
            const Table& old_place, const Table& new_place, const RenameOptions& options) {
  using enum RenameOptions::Replace;
  const PathView to = new_place.path;
  const std::string_view name = source.path.name();
  if (options.keep_settings && IsStagedName(name) && !IsStagedWithId(name, source.directory.id)) {
    return TableGone(source.path);
  }
  SHEAF_ASSIGN(DirectoryEntry target, catalog.CreateParents(to));
  if (options.replace == kNothing) {
    SHEAF_ASSIGN(const DirectoryEntry parent, catalog.Read(to.parent()));
    SHEAF_ASSIGN(const bool has_item,
                 HasLiveItem(session, catalog.transaction(), parent, to.name()));
    if (has_item || target.exists()) return Fail(Code::kItemExists);
  }
  if (source.path == to) return {};
  SHEAF_TRY(CheckFitsAsPartition(catalog, source, to));
  SHEAF_TRY(FollowRename(session, catalog, old_place, new_place));
  if (!options.keep_settings) SHEAF_TRY(RefuseFeedInPartition(source, to));
  SHEAF_TRY(RecordDeparture(session, catalog.transaction(), source));
  SHEAF_ASSIGN(const CarriedDirectories carried, Vacate(session, catalog, new_place, options));
  catalog.Unlink(source);
  const Directory replaced = std::exchange(target.directory, source.directory);
  if (options.keep_settings) {
    CopySettings(replaced, target.directory);
    SHEAF_TRY(ApplyFeed(catalog.transaction(), target.directory, replaced.definition.feed));
  }
  // An index may have been created since the replacement was staged.
  if (options.keep_settings &&
      !HaveOtherKeys(old_place.definition.key_rule(), new_place.definition.key_rule())) {
    SHEAF_TRY(CopyIndexes(catalog, replaced.definition, target.directory, /*is_empty=*/false));
  }
  catalog.Save(target);
  SHEAF_TRY(PutBack(catalog, to, carried));
  if (target.exists() || IsStagedName(name)) {
    SHEAF_TRY(NoteBreak(catalog.transaction(), target.directory.definition,
                        FeedState::Break::kReplacement));
  }
  return RecordArrival(session, catalog.transaction(), new_place, source.id);
}

}  // namespace

Status AttachDirectory(Session& session, CatalogWriter& catalog, const DirectoryEntry& source,
                       const Table& place, bool has_entries,
                       std::span<const std::string> keep_directories) {
  SHEAF_ASSIGN(DirectoryEntry target, catalog.CreateParents(place.path));
  SHEAF_TRY(CheckFitsAsPartition(catalog, source, place.path));
  SHEAF_TRY(RefuseFeedInPartition(source, place.path));
  if (!has_entries) SHEAF_TRY(FollowReturn(session, catalog, source, place));
  const RenameOptions options{.replace = RenameOptions::Replace::kAny,
                              .keep_directories = keep_directories};
  SHEAF_ASSIGN(const CarriedDirectories carried, Vacate(session, catalog, place, options));
  target.directory = source.directory;
  catalog.Save(target);
  SHEAF_TRY(PutBack(catalog, place.path, carried));
  return RecordArrival(session, catalog.transaction(), place, source.id);
}

Status RenameDirectory(Session& session, PathView from, PathView to, const RenameOptions& options) {
  SHEAF_TRY(RefuseRoot(from));
  SHEAF_TRY(RefuseRoot(to));
  if (to != from && to.IsWithin(from)) {
    return Invalid("{} cannot move to {}, which lies inside it", Quote(from.inside()),
                   Quote(to.inside()));
  }
  Table places[] = {{from}, {to}};
  Status moved = ChangeAlone(
      session, from, Needs::kAnyDirectory,
      [&](CatalogWriter& catalog, const DirectoryEntry& source) {
        return Move(session, catalog, source, places[0], places[1], options);
      },
      places);
  return Audited(session, std::move(moved),
                 {.action = places[1].exists() && to != from ? "replace" : "rename",
                  .target = to.text(),
                  .source = from.text()});
}

Result<Path> StageTable(Session& session, PathView path, const SharedKeyRule& keys,
                        bool keeps_indexes) {
  SHEAF_TRY(RefuseRoot(path));
  Path staged_path;
  SHEAF_TRY(ChangeDirectories(session, path, [&](CatalogWriter& catalog) -> Status {
    SHEAF_ASSIGN(const DirectoryEntry table, catalog.CreateParents(path));
    SHEAF_TRY(CheckIndexesAllowStaging(table));
    DirectoryEntry staged;
    Directory directory;
    // Someone may have given the name to a directory of their own.
    do {
      SHEAF_ASSIGN(directory, catalog.AllocateDirectory(table.container));
      staged_path = Path(path.parent());
      SHEAF_TRY(staged_path.AppendName(StagedName(directory.id, path.name())));
      SHEAF_ASSIGN(staged, catalog.Read(staged_path));
    } while (staged.exists());
    CopySettings(table.directory, directory);
    directory.definition = {keys, table.definition.time_to_live};
    // Its writes must be scheduled to expire, and it must not be protected while it is staged.
    if (const std::string_view attribute = table.definition.expiry_attribute();
        !attribute.empty()) {
      directory.definition.properties =
          std::make_shared<TableProperties>(TableProperties{std::string(attribute)});
    }
    if (keys != nullptr) SHEAF_TRY(session.RequireFormat(2));
    if (keeps_indexes)
      SHEAF_TRY(CopyIndexes(catalog, table.directory.definition, directory, /*is_empty=*/true));
    SHEAF_TRY(ApplyFeed(catalog.transaction(), directory, table.directory.definition.feed));
    staged.directory = directory;
    catalog.Save(staged);
    return {};
  }));
  return staged_path;
}

}  // namespace sheaf::store
