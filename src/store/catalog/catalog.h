#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "model/path.h"
#include "store/catalog/directories.h"
#include "store/catalog/directory.h"
#include "store/catalog/table.h"
#include "store/store.h"

// The rows of META that map names to containers and directories. The containers are one group, and
// each container's directories are another. Requests find their tables through resolve.h instead.
namespace sheaf::store {

inline constexpr std::string_view kFirstContainers[] = {"bigdata", "users", "projects"};

std::string ContainersGroup();
// The row that exists while a backup is being restored.
std::string RestoreMarkKey();
// Fails while that row exists, or if the containers cannot be read.
Status RequireRestored(engine::Reader& reader);
std::string DirectoriesGroup(std::uint64_t container);

// A table with all of its stored entry, parts of which change without closing the gate.
struct DirectoryEntry : Table {
  Directory directory;
};

// Fills in `entry` from its path.
Status ReadEntry(engine::PointReader& reader, DirectoryEntry& entry);
// The same in one read, given the table at the path's parent.
Status ReadChildEntry(engine::PointReader& reader, const Table& parent, DirectoryEntry& entry);

// Whether a path still leads to the directory.
Result<bool> IsReachable(engine::PointReader& reader, std::uint64_t directory);
// 0 for a container's root, and for a directory that was dropped.
Result<std::uint64_t> ParentOf(engine::PointReader& reader, std::uint64_t directory);

// The keys of a directory that is known by its id alone. Null unless it is declared.
Result<SharedKeyRule> ReadDeclaredKeys(engine::PointReader& reader, std::uint64_t directory);
// Those that a subdirectory of this name must have, which are null unless it is a partition of a
// declared table. kInvalidArgument if that table can have no such partition.
Result<SharedKeyRule> KeysOfNewDirectory(const Table& parent, std::string_view name);

Result<std::vector<Container>> ReadContainers(engine::Reader& reader);

// The entries of `parent`. Each key is the range's `begin` and then the name's order key.
engine::KeyRange EntriesOf(std::uint64_t parent);
// Those of a whole container, also below a dropped directory that is not collected yet.
engine::KeyRange AllEntriesOf(std::uint64_t container);

// Visits the ids of the container's reachable directories from `first` up, while `visit` says so.
Status ForEachDirectoryId(engine::Reader& reader, std::uint64_t container, std::uint64_t first,
                          absl::FunctionRef<Result<bool>(std::uint64_t)> visit);

// The highest id that the container has given out. Later directories get higher ones.
Result<std::uint64_t> LastDirectoryId(engine::PointReader& reader, std::uint64_t container);
// Whether `parent` has a subdirectory with an id above `id`, at a cost that follows all such ids.
Result<bool> HasChildAfter(engine::Reader& reader, std::uint64_t parent, std::uint64_t id);

// Changes the catalog within a transaction that holds the group concerned.
class CatalogWriter {
 public:
  explicit CatalogWriter(engine::Transaction& transaction) : transaction_(transaction) {}

  engine::Transaction& transaction() const { return transaction_; }

  Result<bool> NeverHadContainers();
  // Does nothing if it exists.
  Status AddContainer(std::string_view name);
  Status RemoveContainer(const DirectoryEntry& root);

  Result<DirectoryEntry> Read(PathView path);
  // The same, creating the directory and its parents if need be.
  Result<DirectoryEntry> Create(PathView path);
  // The same, creating only its parents.
  Result<DirectoryEntry> CreateParents(PathView path);
  // A directory with a new id, which is not linked yet.
  Result<Directory> AllocateDirectory(std::uint64_t container);
  // Stores `entry.directory` at the entry's place.
  void Save(const DirectoryEntry& entry);
  // Takes the directory out of its parent, leaving it for `Save` to put elsewhere.
  void Unlink(const DirectoryEntry& entry);
  // The same for a directory that no path is to lead to: see detached.h.
  void Detach(const DirectoryEntry& entry);
  // Unlinks the directory, and adds it to the garbage queue.
  Status Drop(const DirectoryEntry& entry);
  // The same for one that counts as garbage `since` then.
  void Drop(const DirectoryEntry& entry, Nanos since);
  // The same for the one whose entry is at `key`, and that has been garbage `since` then.
  void Drop(std::string_view key, const Directory& directory, Nanos since);

 private:
  Result<std::uint64_t> NextNumber(const std::string& key, int bits);
  Result<Directory> NewDirectory(std::uint64_t id);
  void Link(std::uint64_t parent, std::string_view name, const Directory& directory);

  engine::Transaction& transaction_;
};

Status ChangeCatalog(Session& session, std::initializer_list<std::string_view> groups,
                     absl::FunctionRef<Status(CatalogWriter&)> body);

// For a change that leaves every path and definition as it is. Runs `body` alone on the directories
// of the container of `path`, and holds the gate meanwhile.
Status ChangeDirectories(Session& session, PathView path,
                         absl::FunctionRef<Status(CatalogWriter&)> body);
// The same for a container that is known by its id.
Status ChangeDirectoriesOf(Session& session, std::uint64_t container,
                           absl::FunctionRef<Status(CatalogWriter&)> body);

}  // namespace sheaf::store
