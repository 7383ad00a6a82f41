#include "query/partitions.h"

#include <algorithm>

#include "base/text.h"
#include "store/listing.h"

namespace sheaf::query {
namespace {

constexpr std::size_t kNamesPerListing = 256;

bool SkipNone(std::string_view) { return false; }

}  // namespace

std::string_view PathWithin(PathView table, PathView directory) {
  return directory.text().substr(std::min(table.text().size() + 1, directory.text().size()));
}

Status PartitionWalk::ResumeAfter(std::string_view partition) {
  started_ = true;
  Path directory(table_);
  while (!partition.empty()) {
    const std::string_view name = TakeUntil(partition, '/');
    levels_.push_back({directory, std::string(name)});
    SHEAF_TRY(directory.AppendName(name));
  }
  levels_.push_back({directory});
  return {};
}

Status PartitionWalk::ListMore(store::Session& session, Level& level) const {
  Status listed = store::List(session, level.directory, store::Listed::kDirectories,
                              level.listed_to, [&](const store::ListEntry& entry) {
                                if (IsPartitionName(entry.name))
                                  level.names.emplace_back(entry.name);
                                return level.names.size() < kNamesPerListing;
                              });
  if (!listed && (listed.error().code != Code::kNotFound || level.directory.view() == table_)) {
    return listed;
  }
  level.complete = level.names.size() < kNamesPerListing;
  if (!level.names.empty()) level.listed_to = level.names.back();
  std::ranges::reverse(level.names);
  return {};
}

Result<std::optional<Path>> PartitionWalk::Next(store::Session& session, Skip skip) {
  if (!started_) {
    SHEAF_TRY(ResumeAfter({}));
    SHEAF_TRY(ListMore(session, levels_.back()));
    return Path(table_);
  }
  while (!levels_.empty()) {
    Level& level = levels_.back();
    if (level.names.empty() && !level.complete) SHEAF_TRY(ListMore(session, level));
    if (level.names.empty()) {
      levels_.pop_back();
      continue;
    }
    Path partition = level.directory;
    SHEAF_TRY(partition.AppendName(level.names.back()));
    level.names.pop_back();
    if (skip(PathWithin(table_, partition))) continue;
    levels_.push_back({partition});
    return partition;
  }
  return std::nullopt;
}

Result<std::vector<Path>> TableDirectories(store::Session& session, PathView table) {
  std::vector<Path> directories;
  for (PartitionWalk walk(table);;) {
    SHEAF_ASSIGN(std::optional<Path> directory, walk.Next(session, SkipNone));
    if (!directory) return directories;
    directories.push_back(*std::move(directory));
  }
}

Result<std::vector<std::string>> PartitionAttributes(store::Session& session, PathView table) {
  PartitionWalk walk(table);
  SHEAF_TRY(walk.Next(session, SkipNone));
  std::vector<std::string> attributes;
  for (Path outer(table);;) {
    SHEAF_ASSIGN(std::optional<Path> inner, walk.Next(session, SkipNone));
    if (!inner || inner->view().parent() != outer.view()) return attributes;
    std::string_view name = inner->view().name();
    attributes.emplace_back(TakeUntil(name, '='));
    outer = *std::move(inner);
  }
}

}  // namespace sheaf::query
