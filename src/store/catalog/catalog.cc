#include "store/catalog/catalog.h"

#include <unordered_map>
#include <unordered_set>

#include "base/bytes.h"
#include "base/text.h"
#include "store/catalog/pins.h"
#include "store/jobs/garbage.h"
#include "store/keys/catalog_keys.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

// How names map to groups. The only one so far splits a name at its first period.
constexpr std::uint8_t kLayout = 1;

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

std::string EncodeDirectory(const Directory& directory) {
  std::string row(1, kLayout);
  AppendLittle(row, directory.id);
  AppendLittle(row, directory.holds);
  AppendLittle(row, directory.time_to_live.value_or(-1));
  for (const std::uint32_t field : {directory.mode, directory.uid, directory.gid}) {
    AppendLittle(row, field);
  }
  for (const Nanos time : {directory.atime, directory.ctime, directory.mtime}) {
    AppendLittle(row, time);
  }
  return row;
}

Result<bool> ReadEntry(Session& session, engine::PointReader& reader, std::uint64_t container,
                       std::uint64_t parent, std::string_view name, Directory& directory) {
  Session::Buffers& buffers = session.buffers;
  SetEntryKey(buffers.catalog_key, container, parent, name);
  SHEAF_ASSIGN(const bool found, reader.Get(buffers.catalog_key, buffers.catalog_row));
  if (!found) return false;
  SHEAF_ASSIGN(directory, DecodeDirectory(buffers.catalog_row));
  return true;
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

// `found` is the id of the directory at `path`, or 0 if there is none.
Status CheckPins(std::span<const Pin> pins, engine::PointReader& reader, std::string_view path,
                 std::uint64_t found) {
  for (const Pin& pin : pins) {
    if (pin.id == found || pin.path.view().text() != path) continue;
    if (found != 0 && ContainerOf(found) != ContainerOf(pin.id)) {
      return Invalid("the marker is from another container; send it where it came from");
    }
    if (found != 0 || &pin == pins.data()) return TableGone(pin.path);
    SHEAF_ASSIGN(const bool was_renamed, Reachability(reader).Of(pin.id));
    if (was_renamed) return TableGone(pin.path);
  }
  return {};
}

}  // namespace

std::string ContainersGroup() { return Group(Space::kMeta, 0, kContainersLabel); }

std::string RestoreMarkKey() { return ContainersGroup() + kRestoring; }

std::string DirectoriesGroup(std::uint64_t container) {
  return Group(Space::kMeta, RootOf(container), kDirectoriesLabel);
}

Result<Directory> DecodeDirectory(std::string_view row) {
  ByteReader reader(row);
  if (const std::uint8_t layout = reader.Byte(); layout != kLayout) {
    return Fail(Code::kStorage, "a directory has the unknown layout {}", layout);
  }
  Directory directory;
  directory.id = reader.Little<std::uint64_t>();
  directory.holds = reader.Byte();
  if (const auto seconds = reader.Little<std::int64_t>(); seconds >= 0) {
    directory.time_to_live = seconds;
  }
  for (std::uint32_t* field : {&directory.mode, &directory.uid, &directory.gid}) {
    *field = reader.Little<std::uint32_t>();
  }
  for (Nanos* time : {&directory.atime, &directory.ctime, &directory.mtime}) {
    *time = reader.Little<Nanos>();
  }
  if (!reader.finished() || directory.time_to_live > limits::kTimeToLiveSeconds) {
    return Fail(Code::kStorage, "a directory's entry is damaged");
  }
  return directory;
}

Status Resolve(Session& session, engine::PointReader& reader, Table& table) {
  Session::Buffers& buffers = session.buffers;
  table = {.path = table.path, .exists = true};
  SetContainerKey(buffers.catalog_key, table.path.container());
  SHEAF_ASSIGN(const bool found, reader.Get(buffers.catalog_key, buffers.catalog_row));
  if (!found) return Fail(Code::kContainerNotFound);
  table.container = ByteReader(buffers.catalog_row).Little<std::uint64_t>();
  table.directory.id = RootOf(table.container);

  std::string_view rest = table.path.inside();
  // Most paths need nothing from the root's own entry.
  if (rest.empty() || IsPartitionName(rest.substr(0, rest.find('/')))) {
    SHEAF_TRY(ReadEntry(session, reader, table.container, 0, {}, table.directory));
    table.time_to_live = table.directory.time_to_live;
  }
  while (!rest.empty()) {
    const std::string_view name = TakeUntil(rest, '/');
    if (!IsPartitionName(name)) table.time_to_live.reset();
    if (table.exists) {
      table.parent = std::exchange(table.directory, {}).id;
      SHEAF_ASSIGN(table.exists, ReadEntry(session, reader, table.container, table.parent, name,
                                           table.directory));
      if (table.directory.time_to_live) table.time_to_live = table.directory.time_to_live;
    }
    if (!session.pins().empty()) {
      const std::string_view walked(table.path.text().begin(), name.end());
      SHEAF_TRY(CheckPins(session.pins(), reader, walked, table.directory.id));
    }
  }
  return {};
}

Result<Table> ResolveExisting(Session& session, PathView path) {
  Table table{path};
  SHEAF_TRY(Resolve(session, session.engine().steady(), table));
  if (!table.exists) return Fail(Code::kNotFound);
  return table;
}

Result<bool> IsReachable(engine::PointReader& reader, std::uint64_t directory) {
  return Reachability(reader).Of(directory);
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

Result<std::vector<Directory>> AllDirectories(engine::Reader& reader) {
  SHEAF_ASSIGN(const std::vector<Container> containers, ReadContainers(reader));
  std::vector<Directory> directories;
  for (const Container& container : containers) {
    SHEAF_TRY(reader.ForEach(engine::KeyRange::Prefixed(DirectoriesGroup(container.id) + kEntry),
                             [&](std::string_view, std::string_view row) -> Result<bool> {
                               SHEAF_ASSIGN(directories.emplace_back(), DecodeDirectory(row));
                               return true;
                             }));
  }
  return directories;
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

Status CatalogWriter::RemoveContainer(const Table& root) {
  std::string key;
  SetContainerKey(key, root.path.container());
  transaction_.Delete(key);
  transaction_.Delete(DirectoriesGroup(root.container) + kCounter);
  return Drop(root);
}

Status CatalogWriter::Create(Table& table) {
  SHEAF_TRY(Resolve(session_, transaction_, table));
  if (table.exists) return {};
  Directory directory{.id = RootOf(table.container)};
  for (std::string_view rest = table.path.inside(); !rest.empty();) {
    const std::string_view name = TakeUntil(rest, '/');
    const std::uint64_t parent = directory.id;
    SHEAF_ASSIGN(const bool found,
                 ReadEntry(session_, transaction_, table.container, parent, name, directory));
    if (found) continue;
    SHEAF_ASSIGN(directory, AllocateDirectory(table.container));
    Link(parent, name, directory);
  }
  return Resolve(session_, transaction_, table);
}

Result<Directory> CatalogWriter::AllocateDirectory(std::uint64_t container) {
  SHEAF_ASSIGN(const std::uint64_t number,
               NextNumber(DirectoriesGroup(container) + kCounter, kDirectoryCounterBits));
  return NewDirectory(RootOf(container) + number);
}

void CatalogWriter::Save(const Table& table) {
  Link(table.parent, table.path.name(), table.directory);
}

void CatalogWriter::Unlink(const Table& table) { transaction_.Delete(EntryKey(table)); }

Status CatalogWriter::Drop(std::string_view key, const Directory& directory) {
  transaction_.Delete(key);
  transaction_.Delete(ParentKey(directory.id));
  return AddGarbage(transaction_, {Garbage::Kind::kDirectory, directory.id, directory.holds});
}

Status CatalogWriter::Drop(const Table& table) { return Drop(EntryKey(table), table.directory); }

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
  transaction_.Put(ParentKey(directory.id), row);
}

Status ChangeCatalog(Session& session, std::initializer_list<std::string_view> groups,
                     absl::FunctionRef<Status(CatalogWriter&)> body) {
  return session.engine().Transact(groups, [&](engine::Transaction& transaction) {
    CatalogWriter catalog(session, transaction);
    return body(catalog);
  });
}

}  // namespace sheaf::store
