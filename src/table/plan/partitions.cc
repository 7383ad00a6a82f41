#include "table/plan/partitions.h"

#include <algorithm>

#include "base/text.h"
#include "store/scan/listing.h"
#include "store/scan/read_ahead.h"

namespace sheaf::table {
namespace {

constexpr std::size_t kNamesPerListing = 256;
// So few are cheaper to list than to seek among.
constexpr std::size_t kNamesBeforeSeeking = 32;

bool SkipNone(std::string_view) { return false; }

std::string Joined(std::string_view path, std::string_view name) {
  return path.empty() ? std::string(name) : fmt::format("{}/{}", path, name);
}

Partition ChildOf(Partition parent, std::string_view name, std::uint64_t id) {
  parent.path = Joined(parent.path, name);
  parent.ids.push_back(id);
  return parent;
}

// A partition that was dropped has no subdirectories.
Status ListSubdirectories(store::Session& session, PathView table, const Partition& partition,
                          std::string_view after, const store::NameFilter* names,
                          absl::FunctionRef<bool(const store::ListEntry&)> visit) {
  store::Pins pins(session);
  SHEAF_ASSIGN(const Path directory, partition.Pin(table, pins));
  Status listed = store::List(session, directory,
                              {.after = after, .only_directories = true, .names = names}, visit);
  const bool dropped = !listed && listed.error().code == Code::kNotFound && !partition.ids.empty();
  return dropped ? Status() : listed;
}

}  // namespace

bool Partition::IsParentOf(const Partition& other) const {
  return other.ids.size() == ids.size() + 1 &&
         std::equal(ids.begin(), ids.end(), other.ids.begin());
}

Result<Path> Partition::Pin(PathView table, store::Pins& pins) const {
  Path directory(table);
  std::string_view rest = path;
  for (const std::uint64_t id : ids) {
    SHEAF_TRY(directory.AppendName(TakeUntil(rest, '/')));
    pins.Add(directory, id);
  }
  return directory;
}

void PartitionWalk::ResumeAfter(const Partition& last) {
  started_ = true;
  Partition partition;
  std::string_view rest = last.path;
  for (const std::uint64_t id : last.ids) {
    const std::string_view name = TakeUntil(rest, '/');
    levels_.push_back({partition, std::string(name)});
    partition = ChildOf(std::move(partition), name, id);
  }
  levels_.push_back({std::move(partition)});
}

Status PartitionWalk::FindNamesToList(store::Session& session, Level& level) const {
  store::Pins pins(session);
  SHEAF_ASSIGN(const Path directory, level.partition.Pin(table_, pins));
  Result<store::NameFilter> names = pruner_->NamesToList(session, directory);
  // The listing that follows deals with a directory that is missing.
  if (!names && names.error().code != Code::kNotFound) return Fail(std::move(names.error()));
  level.names = std::move(names).value_or(store::NameFilter());
  return {};
}

Status PartitionWalk::ExpectChildren(store::Session& session, const Level& level, Skip skip) const {
  if (level.children.empty() || !session.store().engine().is_shared()) return {};
  std::vector<std::string_view> names;
  for (const auto& [name, id] : level.children) {
    if (!skip(Joined(level.partition.path, name))) names.push_back(name);
  }
  store::Pins pins(session);
  SHEAF_ASSIGN(const Path directory, level.partition.Pin(table_, pins));
  store::ExpectSubdirectories(session, directory, names, reads_all_items_);
  return {};
}

Status PartitionWalk::ListMore(store::Session& session, Level& level, Skip skip) const {
  const bool seeks = pruner_ != nullptr && pruner_->can_seek();
  const bool is_first = level.listed_to.empty();
  if (seeks && !is_first && !level.names) SHEAF_TRY(FindNamesToList(session, level));
  const std::size_t most = seeks && is_first ? kNamesBeforeSeeking : kNamesPerListing;
  SHEAF_TRY(ListSubdirectories(session, table_, level.partition, level.listed_to,
                               level.names ? &*level.names : nullptr,
                               [&](const store::ListEntry& entry) {
                                 if (IsPartitionName(entry.name)) {
                                   level.children.emplace_back(entry.name, entry.directory->id);
                                 }
                                 return level.children.size() < most;
                               }));
  level.complete = level.children.size() < most;
  if (!level.children.empty()) level.listed_to = level.children.back().first;
  SHEAF_TRY(ExpectChildren(session, level, skip));
  std::ranges::reverse(level.children);
  return {};
}

Result<std::optional<Partition>> PartitionWalk::Next(store::Session& session, Skip skip) {
  if (!started_) {
    ResumeAfter({});
    SHEAF_TRY(ListMore(session, levels_.back(), skip));
    return Partition();
  }
  while (!levels_.empty()) {
    Level& level = levels_.back();
    if (level.children.empty() && !level.complete) SHEAF_TRY(ListMore(session, level, skip));
    if (level.children.empty()) {
      levels_.pop_back();
      continue;
    }
    const auto& [name, id] = level.children.back();
    Partition partition = ChildOf(level.partition, name, id);
    level.children.pop_back();
    if (skip(partition.path)) continue;
    levels_.push_back({partition});
    return partition;
  }
  return std::nullopt;
}

Result<std::vector<Partition>> AllPartitions(store::Session& session, PathView table) {
  std::vector<Partition> partitions;
  for (PartitionWalk walk(table);;) {
    SHEAF_ASSIGN(std::optional<Partition> partition, walk.Next(session, SkipNone));
    if (!partition) return partitions;
    partitions.push_back(*std::move(partition));
  }
}

Result<std::vector<std::string>> OtherDirectories(store::Session& session, PathView table) {
  std::vector<std::string> others;
  SHEAF_TRY(store::ReadPinned(session, table, [&]() -> Status {
    others.clear();
    SHEAF_ASSIGN(const std::vector<Partition> partitions, AllPartitions(session, table));
    for (const Partition& partition : partitions) {
      SHEAF_TRY(ListSubdirectories(session, table, partition, {}, nullptr,
                                   [&](const store::ListEntry& entry) {
                                     if (!IsPartitionName(entry.name))
                                       others.push_back(Joined(partition.path, entry.name));
                                     return true;
                                   }));
    }
    return {};
  }));
  return others;
}

Result<std::vector<std::string>> PartitionAttributes(store::Session& session, PathView table) {
  PartitionWalk walk(table);
  SHEAF_TRY(walk.Next(session, SkipNone));
  std::vector<std::string> attributes;
  for (Partition outer;;) {
    SHEAF_ASSIGN(std::optional<Partition> inner, walk.Next(session, SkipNone));
    if (!inner || !outer.IsParentOf(*inner)) return attributes;
    std::string_view name = std::string_view(inner->path).substr(inner->path.rfind('/') + 1);
    attributes.emplace_back(TakeUntil(name, '='));
    outer = *std::move(inner);
  }
}

}  // namespace sheaf::table
