#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "model/path.h"
#include "store/catalog/directories.h"
#include "store/catalog/directory.h"
#include "store/store.h"

// The rows of META that map names to containers and directories. The containers are one group, and
// each container's directories are another.
namespace sheaf::store {

inline constexpr std::string_view kFirstContainers[] = {"bigdata", "users", "projects"};

std::string ContainersGroup();
// The row that exists while a backup is being restored.
std::string RestoreMarkKey();
std::string DirectoriesGroup(std::uint64_t container);

// A path, and what it named when it was resolved. The gate keeps that true, except that a
// missing directory may come to exist.
struct Table {
  PathView path;
  std::uint64_t container = 0;
  bool exists = false;
  std::uint64_t parent = 0;
  Directory directory;
  // The default for its items: its own, or the one that a partition inherits.
  std::optional<std::int64_t> time_to_live;
};

// Fills in `table` from its path. kGone if that breaks one of the session's pins.
Status Resolve(Session& session, engine::PointReader& reader, Table& table);
// For a holder of the gate: resolves a directory that must exist.
Result<Table> ResolveExisting(Session& session, PathView path);

// Whether a path still leads to the directory.
Result<bool> IsReachable(engine::PointReader& reader, std::uint64_t directory);

Result<std::vector<Container>> ReadContainers(engine::Reader& reader);

// The entries of `parent`. Each key is the range's `begin` and then the name's order key.
engine::KeyRange EntriesOf(std::uint64_t parent);
Result<Directory> DecodeDirectory(std::string_view row);

// Every directory of every container, also those below a dropped one that are not collected yet.
Result<std::vector<Directory>> AllDirectories(engine::Reader& reader);

// Visits the ids of the container's reachable directories from `first` up, while `visit` says so.
Status ForEachDirectoryId(engine::Reader& reader, std::uint64_t container, std::uint64_t first,
                          absl::FunctionRef<Result<bool>(std::uint64_t)> visit);

// Changes the catalog within a transaction that holds the group concerned.
class CatalogWriter {
 public:
  CatalogWriter(Session& session, engine::Transaction& transaction)
      : session_(session), transaction_(transaction) {}

  engine::Transaction& transaction() const { return transaction_; }

  Result<bool> NeverHadContainers();
  // Does nothing if it exists.
  Status AddContainer(std::string_view name);
  Status RemoveContainer(const Table& root);

  // Resolves `table` afresh, creating it and its parents if need be.
  Status Create(Table& table);
  // A directory with a new id, which is not linked yet.
  Result<Directory> AllocateDirectory(std::uint64_t container);
  // Stores `table.directory` at the table's place.
  void Save(const Table& table);
  // Takes the directory out of its parent, leaving it for `Save` to put elsewhere.
  void Unlink(const Table& table);
  // Unlinks the directory whose entry is at `key`, and hands it to the collector.
  Status Drop(std::string_view key, const Directory& directory);
  Status Drop(const Table& table);

 private:
  Result<std::uint64_t> NextNumber(const std::string& key, int bits);
  Result<Directory> NewDirectory(std::uint64_t id);
  void Link(std::uint64_t parent, std::string_view name, const Directory& directory);

  Session& session_;
  engine::Transaction& transaction_;
};

Status ChangeCatalog(Session& session, std::initializer_list<std::string_view> groups,
                     absl::FunctionRef<Status(CatalogWriter&)> body);

}  // namespace sheaf::store
