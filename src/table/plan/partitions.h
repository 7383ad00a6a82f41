#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/path.h"
#include "store/catalog/pins.h"
#include "store/keys/name_filter.h"
#include "store/store.h"
#include "table/plan/pruner.h"

// A table is a directory and, at any depth, its subdirectories named "attribute=value". For all of
// these, a missing table is kNotFound.
namespace sheaf::table {

// One directory of a table, as it was when it was listed.
struct Partition {
  // Its path from the table: "year=2024/month=3", or nothing for the table's own directory.
  std::string path;
  // The ids of the directories that the names in `path` lead to.
  std::vector<std::uint64_t> ids;

  bool IsParentOf(const Partition& other) const;
  // Pins the directories of `path`, below a table that is pinned, and returns the whole path.
  Result<Path> Pin(PathView table, store::Pins& pins) const;

  bool operator==(const Partition&) const = default;
};

// The table's own directory and then its partitions, each before those inside it.
Result<std::vector<Partition>> AllPartitions(store::Session& session, PathView table);

// The subdirectories of the table and of its partitions that are not partitions themselves, by
// their paths from the table.
Result<std::vector<std::string>> OtherDirectories(store::Session& session, PathView table);

// The attributes that the table is partitioned by, outermost first, going by its first partition.
Result<std::vector<std::string>> PartitionAttributes(store::Session& session, PathView table);

// Yields what AllPartitions returns, listing no more than it must.
class PartitionWalk {
 public:
  // Takes a partition's path, and says whether to pass over it and all inside it.
  using Skip = absl::FunctionRef<bool(std::string_view)>;

  // It may pass over partitions that `pruner` excludes. That may be null, and must outlive it.
  // `reads_all_items` tells the store's read-ahead what the caller does with each partition.
  explicit PartitionWalk(PathView table, const Pruner* pruner = nullptr,
                         bool reads_all_items = false)
      : table_(table), pruner_(pruner), reads_all_items_(reads_all_items) {}

  // Instead of starting, continues a walk that last yielded `last`.
  void ResumeAfter(const Partition& last);

  // Nullopt at the end. A partition that is dropped meanwhile has nothing inside it.
  Result<std::optional<Partition>> Next(store::Session& session, Skip skip);

 private:
  struct Level {
    Partition partition;
    std::string listed_to;
    // The names and ids that are listed and yet to be yielded, the next one last.
    std::vector<std::pair<std::string, std::uint64_t>> children;
    bool complete = false;
    std::optional<store::NameFilter> names;
  };

  Status FindNamesToList(store::Session& session, Level& level) const;
  Status ExpectChildren(store::Session& session, const Level& level, Skip skip) const;
  Status ListMore(store::Session& session, Level& level, Skip skip) const;

  PathView table_;
  const Pruner* pruner_;
  bool reads_all_items_;
  bool started_ = false;
  std::vector<Level> levels_;
};

}  // namespace sheaf::table
