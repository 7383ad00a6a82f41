#include "store/catalog/catalog.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/bytes.h"
#include "base/text.h"
#include "store/access/caller.h"
#include "store/catalog/resolve.h"
#include "store/jobs/garbage.h"
#include "store/keys/catalog_keys.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

void SetContainerKey(std::string& key, std::string_view name) {
  SetGroup(key, Space::kMeta, 0, kContainersLabel);
  key.push_back(kContainerName);
  key.append(name);
}

void SetDirectoryKey(std::string& key, std::uint64_t container, char kind, std::uint64_t id) {
  SetGroup(key, Space::kMeta, RootOf(container), kDirectoriesLabel);
  key.push_back(kind);
  AppendBig64(key, id);
}

// A container's root is the entry with no name under the parent 0.
void SetEntryKey(std::string& key, std::uint64_t container, std::uint64_t parent,
                 std::string_view name) {
  SetDirectoryKey(key, container, kEntry, parent);
  if (parent != 0) AppendOrderKey(key, name);
}

std::string EntryKey(const Table& table) {
  std::string key;
  SetEntryKey(key, table.container, table.parent, table.path.name());
  return key;
}

std::string ParentKey(std::uint64_t directory) {
  std::string key;
  SetDirectoryKey(key, ContainerOf(directory), kParent, directory);
  return key;
}

// Fills in the rest of an entry that has its place, and all that it would inherit.
Status LoadEntry(engine::PointReader& reader, DirectoryEntry& entry) {
  std::string row;
  SHEAF_ASSIGN(const bool found, reader.Get(EntryKey(entry), row));
  if (!found) return {};
  SHEAF_ASSIGN(entry.directory, DecodeDirectory(row));
  entry.id = entry.directory.id;
  entry.holds = entry.directory.holds;
  TableDef inherited = std::exchange(entry.definition, entry.directory.definition);
  if (!entry.definition.time_to_live) entry.definition.time_to_live = inherited.time_to_live;
  if (inherited.indexes != nullptr) entry.definition.indexes = std::move(inherited.indexes);
  if (inherited.feed) entry.definition.feed = inherited.feed;
  return {};
}

// Reads the entries along `path` in turn. `on_missing` may create one, and fill it in.
Result<DirectoryEntry> Descend(
    engine::PointReader& reader, PathView path,
    absl::FunctionRef<Status(const Table& parent, DirectoryEntry&)> on_missing) {
  DirectoryEntry entry{{path.root()}};
  std::string key;
  std::string row;
  SetContainerKey(key, path.container());
  SHEAF_ASSIGN(const bool found, reader.Get(key, row));
  if (!found) return Fail(Code::kContainerNotFound);
  entry.container = ByteReader(row).Little<std::uint64_t>();
  entry.id = entry.directory.id = RootOf(entry.container);
  // Most paths need nothing from the root's own entry.
  if (path.is_container() || IsPartitionName(path.StepBelow(entry.path).name())) {
    SHEAF_TRY(LoadEntry(reader, entry));
  }
  while (entry.path != path) {
    const Table parent = static_cast<const Table&>(entry);
    entry.path = path.StepBelow(parent.path);
    SHEAF_TRY(ReadChildEntry(reader, parent, entry));
    if (!entry.exists()) SHEAF_TRY(on_missing(parent, entry));
  }
  return entry;
}

// Remembers its answers, so that a deep tree costs one read for each directory.
class Reachability {
 public:
  explicit Reachability(engine::PointReader& reader) : reader_(reader) {}

  Result<bool> Of(std::uint64_t directory) {
    std::unordered_set<std::uint64_t> chain;
    std::string parent;
    while (!known_.contains(directory)) {
      if (!chain.insert(directory).second) {
        return Fail(Code::kStorage, "the catalog is damaged: a directory lies inside itself");
      }
      SHEAF_ASSIGN(const bool linked, reader_.Get(ParentKey(directory), parent));
      if (!linked) known_[directory] = false;
      if (linked) directory = ByteReader(parent).Little<std::uint64_t>();
    }
    const bool reachable = known_[directory];
    for (const std::uint64_t id : chain) known_[id] = reachable;
    return reachable;
  }

 private:
  engine::PointReader& reader_;
  std::unordered_map<std::uint64_t, bool> known_ = {{0, true}};
};

}  // namespace

std::string ContainersGroup() { return Group(Space::kMeta, 0, kContainersLabel); }

std::string RestoreMarkKey() { return ContainersGroup() + kRestoring; }

std::string DirectoriesGroup(std::uint64_t container) {
  return Group(Space::kMeta, RootOf(container), kDirectoriesLabel);
}

Status ReadEntry(engine::PointReader& reader, DirectoryEntry& entry) {
  SHEAF_ASSIGN(entry,
               Descend(reader, entry.path, [](const Table&, DirectoryEntry&) { return Status(); }));
  return {};
}

Status ReadChildEntry(engine::PointReader& reader, const Table& parent, DirectoryEntry& entry) {
  entry = {{.path = entry.path, .container = parent.container, .parent = parent.id}};
  if (IsPartitionName(entry.path.name())) {
    entry.definition.time_to_live = parent.definition.time_to_live;
    entry.definition.indexes = parent.definition.indexes;
    entry.definition.feed = FeedOfPartition(parent.definition.feed);
  }
  return parent.exists() ? LoadEntry(reader, entry) : Status();
}

Result<bool> IsReachable(engine::PointReader& reader, std::uint64_t directory) {
  return Reachability(reader).Of(directory);
}

Result<std::uint64_t> ParentOf(engine::PointReader& reader, std::uint64_t directory) {
  std::string row;
  SHEAF_TRY(reader.Get(ParentKey(directory), row));
  return ByteReader(row).Little<std::uint64_t>();
}

Result<SharedKeyRule> ReadDeclaredKeys(engine::PointReader& reader, std::uint64_t directory) {
  std::string row;
  SHEAF_TRY(reader.Get(ParentKey(directory), row));
  return DecodeKeyRule(std::string_view(row).substr(std::min(row.size(), sizeof directory)));
}

Result<SharedKeyRule> KeysOfNewDirectory(const Table& parent, std::string_view name) {
  const KeyRule& keys = parent.definition.key_rule();
  if (!keys.is_declared() || !IsPartitionName(name)) return SharedKeyRule();
  SHEAF_ASSIGN(KeyRule inner, RuleOfPartition(keys, name));
  return std::make_shared<const KeyRule>(std::move(inner));
}

Result<std::vector<Container>> ReadContainers(engine::Reader& reader) {
  const std::string prefix = ContainersGroup() + kContainerName;
  std::vector<Container> containers;
  SHEAF_TRY(reader.ForEach(engine::KeyRange::Prefixed(prefix),
                           [&](std::string_view key, std::string_view row) {
                             ByteReader fields(row);
                             containers.push_back({.name = std::string(key.substr(prefix.size())),
                                                   .id = fields.Little<std::uint64_t>(),
                                                   .created = fields.Little<Nanos>()});
                             return Result<bool>(true);
                           }));
  return containers;
}

engine::KeyRange EntriesOf(std::uint64_t parent) {
  std::string prefix;
  SetDirectoryKey(prefix, ContainerOf(parent), kEntry, parent);
  return engine::KeyRange::Prefixed(prefix);
}

engine::KeyRange AllEntriesOf(std::uint64_t container) {
  return engine::KeyRange::Prefixed(DirectoriesGroup(container) + kEntry);
}

Status ForEachDirectoryId(engine::Reader& reader, std::uint64_t container, std::uint64_t first,
                          absl::FunctionRef<Result<bool>(std::uint64_t)> visit) {
  engine::KeyRange range = engine::KeyRange::Prefixed(DirectoriesGroup(container) + kParent);
  const std::size_t id_offset = range.begin.size();
  AppendBig64(range.begin, first);
  Reachability reachability(reader);
  return reader.ForEach(std::move(range),
                        [&](std::string_view key, std::string_view) -> Result<bool> {
                          const std::uint64_t id = ByteReader(key.substr(id_offset)).Big64();
                          SHEAF_ASSIGN(const bool reachable, reachability.Of(id));
                          return reachable ? visit(id) : true;
                        });
}

Status RequireRestored(engine::Reader& reader) {
  const std::string mark = RestoreMarkKey();
  return reader.ForEach(
      engine::KeyRange::Prefixed(ContainersGroup()),
      [&](std::string_view key, std::string_view) -> Result<bool> {
        if (key != mark) return true;
        return Fail(
            Code::kUnavailable,
            "the store holds part of a backup, because `sheaf restore` has not finished. If that "
            "has stopped, run it again");
      });
}

Result<std::uint64_t> LastDirectoryId(engine::PointReader& reader, std::uint64_t container) {
  std::string counter;
  SHEAF_TRY(reader.Get(DirectoriesGroup(container) + kCounter, counter));
  return RootOf(container) + ByteReader(counter).Little<std::uint64_t>();
}

Result<bool> HasChildAfter(engine::Reader& reader, std::uint64_t parent, std::uint64_t id) {
  engine::KeyRange range =
      engine::KeyRange::Prefixed(DirectoriesGroup(ContainerOf(parent)) + kParent);
  AppendBig64(range.begin, id + 1);
  bool found = false;
  SHEAF_TRY(reader.ForEach(std::move(range), [&](std::string_view, std::string_view row) {
    found = ByteReader(row).Little<std::uint64_t>() == parent;
    return Result<bool>(!found);
  }));
  return found;
}

Result<bool> CatalogWriter::NeverHadContainers() {
  std::string counter;
  SHEAF_ASSIGN(const bool found, transaction_.Get(ContainersGroup() + kCounter, counter));
  return !found;
}

Status CatalogWriter::AddContainer(std::string_view name) {
  std::string key;
  std::string row;
  SetContainerKey(key, name);
  SHEAF_ASSIGN(const bool exists, transaction_.Get(key, row));
  if (exists) return {};
  SHEAF_ASSIGN(const std::uint64_t id,
               NextNumber(ContainersGroup() + kCounter, 64 - kDirectoryCounterBits));
  SHEAF_ASSIGN(const Directory root, NewDirectory(RootOf(id)));
  row.clear();
  AppendLittle(row, id);
  AppendLittle(row, root.ctime);
  transaction_.Put(key, row);
  Link(0, {}, root);
  return {};
}

Status CatalogWriter::RemoveContainer(const DirectoryEntry& root) {
  std::string key;
  SetContainerKey(key, root.path.container());
  transaction_.Delete(key);
  transaction_.Delete(DirectoriesGroup(root.container) + kCounter);
  return Drop(root);
}

Result<DirectoryEntry> CatalogWriter::Read(PathView path) {
  DirectoryEntry entry{{path}};
  SHEAF_TRY(ReadEntry(transaction_, entry));
  return entry;
}

Result<DirectoryEntry> CatalogWriter::Create(PathView path) {
  return Descend(transaction_, path, [this](const Table& parent, DirectoryEntry& entry) -> Status {
    SHEAF_ASSIGN(entry.definition.keys, KeysOfNewDirectory(parent, entry.path.name()));
    SHEAF_ASSIGN(entry.directory, AllocateDirectory(entry.container));
    entry.directory.definition.keys = entry.definition.keys;
    entry.id = entry.directory.id;
    Save(entry);
    return {};
  });
}

Result<DirectoryEntry> CatalogWriter::CreateParents(PathView path) {
  SHEAF_ASSIGN(const DirectoryEntry parent, Create(path.parent()));
  DirectoryEntry entry{{path}};
  SHEAF_TRY(ReadChildEntry(transaction_, parent, entry));
  return entry;
}

Result<Directory> CatalogWriter::AllocateDirectory(std::uint64_t container) {
  SHEAF_ASSIGN(const std::uint64_t number,
               NextNumber(DirectoriesGroup(container) + kCounter, kDirectoryCounterBits));
  return NewDirectory(RootOf(container) + number);
}

void CatalogWriter::Save(const DirectoryEntry& entry) {
  Link(entry.parent, entry.path.name(), entry.directory);
}

void CatalogWriter::Unlink(const DirectoryEntry& entry) { transaction_.Delete(EntryKey(entry)); }

void CatalogWriter::Detach(const DirectoryEntry& entry) {
  Unlink(entry);
  transaction_.Delete(ParentKey(entry.directory.id));
}

Status CatalogWriter::Drop(const DirectoryEntry& entry) {
  SHEAF_ASSIGN(const Nanos now, transaction_.Stamp());
  Drop(entry, now);
  return {};
}

void CatalogWriter::Drop(const DirectoryEntry& entry, Nanos since) {
  Drop(EntryKey(entry), entry.directory, since);
}

void CatalogWriter::Drop(std::string_view key, const Directory& directory, Nanos since) {
  PutGarbage(transaction_, {.kind = Garbage::Kind::kDirectory,
                            .id = directory.id,
                            .detail = directory.holds,
                            .since = since});
  transaction_.Delete(key);
  transaction_.Delete(ParentKey(directory.id));
}

Result<std::uint64_t> CatalogWriter::NextNumber(const std::string& key, int bits) {
  std::string row;
  SHEAF_TRY(transaction_.Get(key, row));
  const std::uint64_t number = ByteReader(row).Little<std::uint64_t>() + 1;
  if (number >> bits != 0) {
    return Fail(Code::kTooLarge, "all {} ids have been used, and none is used twice", number - 1);
  }
  row.clear();
  AppendLittle(row, number);
  transaction_.Put(key, row);
  return number;
}

Result<Directory> CatalogWriter::NewDirectory(std::uint64_t id) {
  SHEAF_ASSIGN(const Nanos now, transaction_.Stamp());
  return Directory{.id = id, .atime = now, .ctime = now, .mtime = now};
}

void CatalogWriter::Link(std::uint64_t parent, std::string_view name, const Directory& directory) {
  std::string key;
  SetEntryKey(key, ContainerOf(directory.id), parent, name);
  transaction_.Put(key, EncodeDirectory(directory));
  std::string row;
  AppendLittle(row, parent);
  const KeyRule& keys = directory.definition.key_rule();
  if (keys.is_declared()) AppendKeyRule(row, keys);
  transaction_.Put(ParentKey(directory.id), row);
}

Status ChangeCatalog(Session& session, std::initializer_list<std::string_view> groups,
                     absl::FunctionRef<Status(CatalogWriter&)> body) {
  return session.engine().Transact(groups, [&](engine::Transaction& transaction) {
    CatalogWriter catalog(transaction);
    return body(catalog);
  });
}

Status ChangeDirectories(Session& session, PathView path,
                         absl::FunctionRef<Status(CatalogWriter&)> body) {
  SHEAF_TRY(RequireReach(session, path));
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  const AncestorAccess through_root(session);
  SHEAF_ASSIGN(const Table root, ResolveExisting(session, path.root()));
  return ChangeCatalog(session, {DirectoriesGroup(root.container)}, body);
}

Status ChangeDirectoriesOf(Session& session, std::uint64_t container,
                           absl::FunctionRef<Status(CatalogWriter&)> body) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  return ChangeCatalog(session, {DirectoriesGroup(container)}, body);
}

}  // namespace sheaf::store
