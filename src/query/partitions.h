#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/path.h"
#include "store/store.h"

// A table is a directory and, at any depth, its subdirectories named "attribute=value".
namespace sheaf::query {

// The table's own directory and then its partitions, each before those inside it.
// A missing table is kNotFound.
Result<std::vector<Path>> TableDirectories(store::Session& session, PathView table);

// The attributes that the table is partitioned by, outermost first, going by its first partition.
Result<std::vector<std::string>> PartitionAttributes(store::Session& session, PathView table);

// A directory's path from the table that it is part of: "year=2024/month=3", or nothing.
std::string_view PathWithin(PathView table, PathView directory);

// Yields what TableDirectories returns, listing no more than it must.
class PartitionWalk {
 public:
  // Takes a PathWithin, and says whether to pass over that partition and all inside it.
  using Skip = absl::FunctionRef<bool(std::string_view)>;

  explicit PartitionWalk(PathView table) : table_(table) {}

  // Instead of starting, continues a walk that last yielded this PathWithin.
  Status ResumeAfter(std::string_view partition);

  // Nullopt at the end. A partition that vanishes meanwhile has nothing inside it.
  Result<std::optional<Path>> Next(store::Session& session, Skip skip);

 private:
  struct Level {
    Path directory;
    std::string listed_to;
    std::vector<std::string> names;  // Listed and yet to be yielded, the next one last.
    bool complete = false;
  };

  Status ListMore(store::Session& session, Level& level) const;

  PathView table_;
  bool started_ = false;
  std::vector<Level> levels_;
};

}  // namespace sheaf::query
