#include "store/catalog/hidden.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/catalog/resolve.h"
#include "store/changes/feed_settings.h"
#include "store/index/redefinition.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// The note of a hidden table that a process owns. A job's has none.
struct HiddenOwner {
  engine::ProcessId process = 0;
  std::uint64_t token = 0;  // Among the process's live uploads for as long as it is wanted.
};

Result<HiddenTable> AddHiddenWithNote(Session& session, CatalogWriter& catalog, PathView path,
                                      const Directory& like, std::string note) {
  SHEAF_TRY(CheckNameOfTable(path));
  SHEAF_TRY(session.RequireFormat(2));
  SHEAF_ASSIGN(const DirectoryEntry root, catalog.Read(path.root()));
  Detached hidden{
      .kind = Detached::Kind::kHidden, .path = std::string(path.inside()), .note = std::move(note)};
  SHEAF_ASSIGN(hidden.directory, NewDirectoryLike(catalog, root.container, like));
  hidden.since = hidden.directory.ctime;
  PutDetached(catalog.transaction(), hidden);
  return HiddenTable{Path(path), hidden.directory.id, hidden.since};
}

}  // namespace

Status CheckNameOfTable(PathView path) {
  if (!path.is_container() && !IsPartitionName(path.name())) return {};
  return Invalid("{} names a container or a partition; name a table, which has no '=' in its name",
                 Quote(path.text()));
}

Failure NameTaken(PathView path) {
  return Fail(Code::kNotEmpty, "{} exists, and was left as it is; drop it, or choose another path",
              Quote(path.text()));
}

Result<Directory> NewDirectoryLike(CatalogWriter& catalog, std::uint64_t container,
                                   const Directory& like) {
  SHEAF_ASSIGN(Directory directory, catalog.AllocateDirectory(container));
  const TableDef& model = like.definition;
  directory.definition = {.keys = model.keys,
                          .time_to_live = model.time_to_live,
                          .stream = model.stream,
                          .properties = model.properties};
  if (model.stream) directory.holds |= kHoldsRecords;
  if (!model.expiry_attribute().empty()) directory.holds |= kHoldsExpiring;
  directory.mode = like.mode;
  directory.uid = like.uid;
  directory.gid = like.gid;
  for (IndexDef index : model.all_indexes()) {
    if (!index.is_kept()) continue;
    if (index.lacks_items) index.state = IndexDef::State::kBuilding;
    SHEAF_TRY(AddIndex(catalog, directory, std::move(index)));
  }
  SHEAF_TRY(ApplyFeed(catalog.transaction(), directory, model.feed));
  return directory;
}

Result<HiddenTable> AddHiddenTable(Session& session, CatalogWriter& catalog, PathView path,
                                   const Directory& like) {
  return AddHiddenWithNote(session, catalog, path, like, {});
}

Result<Detached> ReadHiddenTable(engine::PointReader& reader, const HiddenTable& table) {
  const Detached wanted{.kind = Detached::Kind::kHidden,
                        .path = std::string(table.path.view().inside()),
                        .since = table.since,
                        .directory = {.id = table.id}};
  SHEAF_ASSIGN(std::optional<Detached> stored, ReadDetached(reader, wanted.Key()));
  if (stored) return *std::move(stored);
  return Fail(Code::kGone, "the unfinished table for {} was discarded; start again",
              Quote(table.path.view().text()));
}

Status PublishHiddenTable(CatalogWriter& catalog, const HiddenTable& table) {
  SHEAF_ASSIGN(Detached hidden, ReadHiddenTable(catalog.transaction(), table));
  SHEAF_ASSIGN(DirectoryEntry target, catalog.CreateParents(table.path));
  if (target.exists()) return NameTaken(table.path);
  target.directory = hidden.directory;
  catalog.Save(target);
  NoteAttached(catalog.transaction(), std::move(hidden));
  return {};
}

OwnedHiddenTable::OwnedHiddenTable(Store& store) : store_(store), token_(RandomNumber()) {
  store_.state().uploads.Add(token_);
}

OwnedHiddenTable::~OwnedHiddenTable() { store_.state().uploads.Remove(token_); }

Result<std::unique_ptr<OwnedHiddenTable>> OwnedHiddenTable::Begin(Session& session, PathView path,
                                                                  const Directory& like) {
  SHEAF_TRY(CheckNameOfTable(path));
  std::unique_ptr<OwnedHiddenTable> owned(new OwnedHiddenTable(session.store()));
  SHEAF_TRY(ChangeDirectories(session, path, [&](CatalogWriter& catalog) -> Status {
    SHEAF_ASSIGN(const DirectoryEntry target, catalog.Read(path));
    if (target.exists()) return NameTaken(path);
    std::string note;
    AppendLittle(note, HiddenOwner{session.store().engine().process(), owned->token_});
    SHEAF_ASSIGN(owned->table_, AddHiddenWithNote(session, catalog, path, like, std::move(note)));
    return {};
  }));
  return owned;
}

Status OwnedHiddenTable::Publish(Session& session) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.CloseGate());
  return ChangeCatalog(session, {DirectoriesGroup(ContainerOf(table_.id))},
                       [&](CatalogWriter& catalog) { return PublishHiddenTable(catalog, table_); });
}

Status DiscardOrphanedTables(Session& session) {
  std::vector<Detached> owned;
  {
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    SHEAF_TRY(
        ForEachDetached(*snapshot, DetachedRows(Detached::Kind::kHidden), [&](Detached hidden) {
          if (!hidden.note.empty()) owned.push_back(std::move(hidden));
          return Result<bool>(true);
        }));
  }
  if (owned.empty()) return {};
  // Read after the rows, this lists whoever wrote one and still runs.
  SHEAF_ASSIGN(const auto others, session.store().engine().OtherProcesses());
  for (const Detached& hidden : owned) {
    const auto owner = ByteReader(hidden.note).Little<HiddenOwner>();
    if (session.store().state().uploads.Contains(owner.token) ||
        std::ranges::count(others, owner.process) > 0) {
      continue;
    }
    SHEAF_TRY(DiscardIfListed(session, hidden));
  }
  return {};
}

}  // namespace sheaf::store
