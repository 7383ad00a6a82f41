#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/schema.h"
#include "store/backup/backup_codec.h"
#include "store/catalog/directory.h"

namespace sheaf::store {

struct BackedUpDirectory {
  Directory directory;
  std::string name;
  std::uint64_t parent_id = 0;
  // From its schema row, if it has one. Null for no schema.
  std::optional<std::shared_ptr<const Schema>> schema;

  // The rest is set when the catalog is closed.
  bool is_wanted = false;
  const BackedUpDirectory* parent = nullptr;  // Null for the top of what is wanted.
  BackedUpDirectory* table = nullptr;         // Itself, unless it is a partition.
  std::size_t path_bytes = 0;

  // A table's, with those of its partitions. Its schema files count as neither.
  std::uint64_t rows = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;

  // In the store that was backed up.
  std::string PathText() const;
};

// The directories of a backup, from its rows of META. kStorage says that those are damaged.
class BackupCatalog {
 public:
  // It wants `table` and what lies below it, or all that a path leads to if that is empty. In a
  // table's backup, any other row is kInvalidArgument.
  BackupCatalog(const BackupHeader& header, Path table);

  // The rows come in order, and then it is closed. kNotFound if the table is missing.
  Status Add(std::string_view key, std::string_view row);
  Status Close();
  bool is_closed() const { return is_closed_; }

  // Null unless it is wanted.
  BackedUpDirectory* Find(std::uint64_t id);
  // Each comes after its parent.
  const std::vector<BackedUpDirectory*>& wanted() const { return wanted_; }

  // Roughly what it holds in memory.
  std::size_t memory_bytes() const { return memory_bytes_; }

 private:
  Status AddEntry(std::string_view key, std::string_view row);
  Result<BackedUpDirectory*> FindTop();
  Status Want(BackedUpDirectory& top, std::string_view path);

  const std::uint64_t only_id_;  // Of a table's backup, or 0.
  const Path only_path_;
  const Path table_;
  bool is_closed_ = false;
  std::map<std::uint64_t, std::string> containers_;  // Those that hold what is wanted.
  std::map<std::uint64_t, BackedUpDirectory> directories_;
  std::multimap<std::uint64_t, BackedUpDirectory*> children_;  // By the parent's id.
  std::vector<BackedUpDirectory*> wanted_;
  std::size_t memory_bytes_ = 0;
};

// For a row that a table's backup cannot have.
Failure RowOutsideTable(PathView table);

}  // namespace sheaf::store
