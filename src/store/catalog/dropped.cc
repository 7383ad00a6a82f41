#include "store/catalog/dropped.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/access/caller.h"
#include "store/catalog/directories.h"
#include "store/catalog/directory_change.h"
#include "store/catalog/hidden.h"
#include "store/catalog/renaming.h"
#include "store/catalog/resolve.h"
#include "store/catalog/staged_names.h"

namespace sheaf::store {
namespace {

constexpr Detached::Kind kDroppedKind = Detached::Kind::kDropped;
constexpr std::string_view kDroppedMarkerPurpose = "dropped tables";
// A disk is low once its free space is less than the store's size divided by this.
constexpr std::uint64_t kStorePerFreeSpace = 10;

// It is the same for two places if a partition's index entries hold in both.
std::uint64_t FingerprintOfEntries(const Table& place) {
  const KeyRule& rule = place.definition.key_rule();
  std::string bytes;
  AppendSized(bytes, place.path.inside());
  AppendLittle(bytes, rule.buckets);
  const auto add = [&](const KeyColumn& column) {
    AppendSized(bytes, column.name);
    AppendLittle(bytes, column.type);
  };
  add(rule.key);
  add(rule.sorting_key);
  for (const auto& given : rule.partition_values) add(given->column);
  AppendIndexes(bytes, place.definition.all_indexes());
  return Hash(bytes);
}

Result<TableSnapshot> OpenContainerOf(Session& session, PathView path) {
  const AncestorAccess through_root(session);
  return OpenTableSnapshot(session, path.root());
}

Failure NoneWaits(PathView path, std::uint64_t id) {
  return Fail(Code::kNotFound,
              "no dropped or replaced table{} waits at {}: there was none, or its space has been "
              "freed. ListDropped shows those that wait",
              id != 0 ? " with that Id" : "", Quote(path.text()));
}

Result<Detached> FindDropped(engine::Reader& reader, std::uint64_t container, PathView path,
                             std::uint64_t id) {
  std::optional<Detached> found;
  SHEAF_TRY(ForEachDetached(reader, DetachedAt(kDroppedKind, container, path.inside()),
                            [&](Detached next) -> Result<bool> {
                              if (id != 0 && next.directory.id != id) return true;
                              const bool may_be_older = id == 0 && next.was_replaced;
                              if (!found || next.since > found->since) found = std::move(next);
                              return may_be_older;
                            }));
  if (!found) return NoneWaits(path, id);
  return *std::move(found);
}

Result<bool> HasDirectoryBelow(engine::PointReader& reader, const Table& top,
                               std::string_view below) {
  Path path(top.path);
  SHEAF_TRY(path.Append(below));
  DirectoryEntry entry{top};
  while (entry.exists() && entry.path.text().size() < path.view().text().size()) {
    const Table parent = static_cast<const Table&>(entry);
    entry.path = path.view().StepBelow(parent.path);
    SHEAF_TRY(ReadChildEntry(reader, parent, entry));
  }
  return entry.exists();
}

Status BringBack(Session& session, CatalogWriter& catalog, PathView path, const Table& place,
                 const UndropOptions& options) {
  engine::Transaction& transaction = catalog.transaction();
  SHEAF_ASSIGN(Detached dropped, FindDropped(transaction, place.container, path, options.id));
  if (place.exists() && !options.replaces) return NameTaken(place.path);
  const Directory& directory = dropped.directory;
  DirectoryEntry source{{.path = path,
                         .container = place.container,
                         .id = directory.id,
                         .definition = directory.definition},
                        directory};
  bool has_entries = false;
  if (ByteReader note(dropped.note); !note.finished()) {
    has_entries = note.Little<std::uint64_t>() == FingerprintOfEntries(place) &&
                  std::ranges::count(place.definition.all_indexes(), IndexDef::State::kBuilding,
                                     &IndexDef::state) == 0;
    SHEAF_ASSIGN(source.definition.indexes, DecodeIndexes(note.rest()));
  }
  std::vector<std::string> kept;
  for (const std::string& below : options.keep_directories) {
    SHEAF_ASSIGN(const bool has_own, HasDirectoryBelow(transaction, source, below));
    if (!has_own) kept.push_back(below);
  }
  // The table that it replaces may take its row.
  NoteAttached(transaction, std::move(dropped));
  return AttachDirectory(session, catalog, source, place, has_entries, kept);
}

// Returns whether there were any.
Result<bool> PurgeRows(Session& session, engine::KeyRange rows) {
  constexpr std::size_t kRowsPerLook = 256;
  for (bool has_purged = false;; has_purged = true) {
    std::vector<Detached> found;
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    SHEAF_TRY(ForEachDetached(*snapshot, rows, [&](Detached next) {
      found.push_back(std::move(next));
      return Result<bool>(found.size() < kRowsPerLook);
    }));
    if (found.empty()) return has_purged;
    for (const Detached& dropped : found) SHEAF_TRY(DiscardIfListed(session, dropped));
    rows.begin = After(found.back().Key());
  }
}

}  // namespace

bool IsLowOnDisk(Store& store) {
  const std::optional<engine::Usage> usage = store.engine().MeasureUsage();
  return usage &&
         (usage->refuses_writes || usage->free_disk_bytes < usage->file_bytes / kStorePerFreeSpace);
}

Status SetAside(Session& session, CatalogWriter& catalog, const DirectoryEntry& entry,
                const Table& place, bool is_replaced) {
  // The rows of an overwrite that failed are nobody's table.
  if (session.store().keep_dropped() == 0 || IsStagedName(entry.path.name())) {
    return catalog.Drop(entry);
  }
  SHEAF_TRY(session.RequireFormat(2));
  engine::Transaction& transaction = catalog.transaction();
  Detached dropped{.kind = kDroppedKind,
                   .path = std::string(entry.path.inside()),
                   .was_replaced = is_replaced,
                   .directory = entry.directory};
  SHEAF_ASSIGN(dropped.since, transaction.Stamp());
  if (IsPartitionName(entry.path.name()) && place.definition.indexes != nullptr) {
    AppendLittle(dropped.note, FingerprintOfEntries(place));
    AppendIndexes(dropped.note, place.definition.all_indexes());
  }
  if (is_replaced) {
    const Result<std::optional<Detached>> earlier = ReadDetached(transaction, dropped.Key());
    if (!earlier && earlier.error().code != Code::kStorage) return Fail(earlier.error());
    if (const std::optional<Detached> listed = earlier.value_or(std::nullopt)) {
      SHEAF_TRY(DiscardDetached(session, transaction, *listed));
    }
  }
  catalog.Detach(entry);
  PutDetached(transaction, dropped);
  return {};
}

Result<DroppedPage> ListDropped(Session& session, PathView directory, std::string_view marker,
                                std::size_t limit) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const TableSnapshot root, OpenContainerOf(session, directory));
  const std::string_view inside = directory.inside();
  engine::KeyRange rows = DetachedRows(kDroppedKind, root.table.container, inside);
  if (!marker.empty()) {
    const std::optional<std::string> key = Unseal(kDroppedMarkerPurpose, marker);
    if (!key || !rows.Contains(*key)) {
      return Invalid("Marker is {}; send the last reply's NextMarker unchanged, to the same URL",
                     Quote(marker));
    }
    rows.begin = *key;
  }
  DroppedPage page;
  SHEAF_TRY(ForEachDetached(*root.reader, std::move(rows), [&](Detached next) -> Result<bool> {
    Path path(directory.root());
    SHEAF_TRY(path.Append(next.path));
    if (!path.view().IsWithin(directory) || !Reaches(session, path)) return true;
    if (page.tables.size() == limit) {
      page.next_marker = Seal(kDroppedMarkerPurpose, next.Key());
      return false;
    }
    page.tables.push_back(std::move(next));
    return true;
  }));
  return page;
}

Status UndropTable(Session& session, PathView path, PathView to, const UndropOptions& options) {
  SHEAF_TRY(RequireReach(session, path));
  SHEAF_TRY(RequireReach(session, to));
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_TRY(RefuseRoot(path));
  SHEAF_TRY(RefuseRoot(to));
  {
    // Closing the gate holds up every request, so what is sure to fail does not get that far.
    SHEAF_ASSIGN(const TableSnapshot root, OpenContainerOf(session, path));
    SHEAF_TRY(FindDropped(*root.reader, root.table.container, path, options.id));
  }
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.CloseGate());
  Table place{to};
  SHEAF_TRY(Resolve(session, place));
  Status outcome = ChangeCatalog(
      session, {DirectoriesGroup(place.container)},
      [&](CatalogWriter& catalog) { return BringBack(session, catalog, path, place, options); });
  return Audited(session, std::move(outcome),
                 {.action = "undrop",
                  .target = to.text(),
                  .source = path.text(),
                  .detail = place.exists() ? "replacing a table" : ""});
}

Status PurgeDropped(Session& session, PathView path, std::uint64_t id) {
  SHEAF_TRY(RequireReach(session, path));
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const TableSnapshot root, OpenContainerOf(session, path));
  const std::uint64_t container = root.table.container;
  bool has_purged = false;
  if (id == 0) {
    SHEAF_ASSIGN(has_purged,
                 PurgeRows(session, DetachedAt(kDroppedKind, container, path.inside())));
  } else {
    SHEAF_ASSIGN(const Detached dropped, FindDropped(*root.reader, container, path, id));
    SHEAF_ASSIGN(has_purged, DiscardIfListed(session, dropped));
  }
  if (!has_purged) return NoneWaits(path, id);
  return Audited(session, {},
                 {.action = "purge", .target = path.text(), .detail = "dropped table"});
}

Status PurgeDroppedOf(Session& session, std::uint64_t container) {
  SHEAF_TRY(PurgeRows(session, DetachedRows(kDroppedKind, container)));
  return {};
}

}  // namespace sheaf::store
