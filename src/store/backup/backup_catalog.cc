#include "store/backup/backup_catalog.h"

#include <algorithm>
#include <set>

#include "base/bytes.h"
#include "base/text.h"
#include "store/catalog/catalog.h"
#include "store/keys/catalog_keys.h"

namespace sheaf::store {
namespace {

// Decoding makes a string of each column's name, however short that is.
constexpr std::size_t kMemoryPerEntryByte = 32;
constexpr std::size_t kPlainEntryBytes = 54;
// A list of the tables has each path, and so does the reply that is made from it.
constexpr std::size_t kCopiesOfPath = 3;

Status CheckBackedUpDefinition(const BackedUpDirectory& place) {
  const TableDef& definition = place.directory.definition;
  std::set<std::string_view> names;
  for (const IndexDef& index : definition.all_indexes()) names.insert(index.name);
  const auto is_named = [](const KeyColumn& column) { return IsUtf8(column.name); };
  const KeyRule& keys = definition.key_rule();
  if (names.size() != definition.all_indexes().size() || names.size() > limits::kIndexes ||
      !is_named(keys.key) || !is_named(keys.sorting_key) ||
      !std::ranges::all_of(keys.partition_by, is_named)) {
    return Fail(Code::kStorage, "its definition is malformed");
  }
  if (place.parent == nullptr || !IsPartitionName(place.name)) return {};
  const Result<SharedKeyRule> wanted =
      KeysOfNewDirectory({.definition = place.parent->directory.definition}, place.name);
  if (wanted && (*wanted != nullptr ? (*wanted)->NamesItemsAs(keys) &&
                                          (*wanted)->partition_by.size() == keys.partition_by.size()
                                    : !keys.is_declared())) {
    return {};
  }
  return Fail(Code::kStorage, "it is a partition, and has other keys than its table");
}

}  // namespace

std::string BackedUpDirectory::PathText() const {
  std::vector<std::string_view> names;
  for (const BackedUpDirectory* at = this; at != nullptr; at = at->parent) {
    names.emplace_back(at->name);
  }
  std::string path;
  for (auto next = names.rbegin(); next != names.rend(); ++next) {
    path.append(path.empty() ? "" : "/").append(*next);
  }
  return path;
}

Failure RowOutsideTable(PathView table) {
  return Invalid(
      "the backup holds a row that lies outside its table {}, so Sheaf did not write it; take a "
      "new one",
      Quote(table.text()));
}

BackupCatalog::BackupCatalog(const BackupHeader& header, Path table)
    : only_id_(header.table_id), only_path_(header.table), table_(std::move(table)) {}

Status BackupCatalog::Add(std::string_view key, std::string_view row) {
  const std::uint64_t container = ContainerOf(IdOf(key));
  const bool is_entry = AllEntriesOf(container).Contains(key);
  if (!only_path_.view().empty()) {
    return is_entry && container == ContainerOf(only_id_) ? AddEntry(key, row)
                                                          : RowOutsideTable(only_path_);
  }
  if (is_entry) return containers_.contains(container) ? AddEntry(key, row) : Status();
  const std::string names = ContainersGroup() + kContainerName;
  if (!key.starts_with(names)) return {};
  const std::string_view name = key.substr(names.size());
  if (!CheckContainerName(name)) return Fail(Code::kStorage, "a container's name is malformed");
  if (table_.view().empty() || table_.view().container() == name) {
    containers_[ByteReader(row).Little<std::uint64_t>()] = name;
    memory_bytes_ += sizeof(BackedUpDirectory);
  }
  return {};
}

Status BackupCatalog::AddEntry(std::string_view key, std::string_view row) {
  ByteReader suffix(key.substr(engine::GroupOf(key).size() + 1));
  BackedUpDirectory place{.parent_id = suffix.Big64()};
  SHEAF_ASSIGN(place.directory, DecodeDirectory(row));
  const std::uint64_t id = place.directory.id;
  std::string buffer;
  if (place.parent_id != 0) place.name = NameOfOrderKey(suffix.rest(), buffer);
  if (!suffix.ok() || id == 0 ||
      (place.parent_id != 0 &&
       (!CheckName(place.name) || OrderKeyOf(place.name) != suffix.rest()))) {
    return Fail(Code::kStorage, "a directory's entry is malformed");
  }
  memory_bytes_ += 2 * sizeof place + key.size() +
                   kMemoryPerEntryByte * (row.size() - std::min(row.size(), kPlainEntryBytes));
  const auto [added, is_new] = directories_.try_emplace(id, std::move(place));
  if (!is_new) return Fail(Code::kStorage, "two directories have one id");
  children_.emplace(added->second.parent_id, &added->second);
  return {};
}

Status BackupCatalog::Close() {
  is_closed_ = true;
  if (table_.view().empty() && only_path_.view().empty()) {
    for (const auto& [id, name] : containers_) {
      const auto root = directories_.find(RootOf(id));
      if (root == directories_.end()) return Fail(Code::kStorage, "a container has no root");
      SHEAF_TRY(Want(root->second, name));
    }
    return {};
  }
  SHEAF_ASSIGN(BackedUpDirectory* const top, FindTop());
  if (only_path_.view().empty()) return Want(*top, table_.view().text());
  SHEAF_TRY(Want(directories_.at(only_id_), only_path_.view().text()));
  if (wanted_.size() != directories_.size()) return RowOutsideTable(only_path_);
  if (top->directory.id == only_id_) return {};
  // Only a table inside the one that was backed up is wanted.
  for (BackedUpDirectory* const place : std::exchange(wanted_, {})) place->is_wanted = false;
  return Want(*top, table_.view().text());
}

Result<BackedUpDirectory*> BackupCatalog::FindTop() {
  const bool is_of_table = !only_path_.view().empty();
  const PathView wanted = table_.view().empty() ? only_path_ : table_;
  const auto missing = [&] {
    return Fail(Code::kNotFound,
                "the backup holds no table {}; `sheaf restore --list` shows those that it has",
                Quote(wanted.text()));
  };
  PathView at = is_of_table ? only_path_.view() : wanted.root();
  if (!wanted.IsWithin(at) || (!is_of_table && containers_.empty())) return missing();
  const auto root = directories_.find(is_of_table ? only_id_ : RootOf(containers_.begin()->first));
  if (root == directories_.end()) return Fail(Code::kStorage, "a directory's entry is missing");
  BackedUpDirectory* place = &root->second;
  while (at != wanted) {
    at = wanted.StepBelow(at);
    const auto [first, end] = children_.equal_range(place->directory.id);
    const auto child =
        std::find_if(first, end, [&](const auto& one) { return one.second->name == at.name(); });
    if (child == end) return missing();
    place = child->second;
  }
  return place;
}

Status BackupCatalog::Want(BackedUpDirectory& top, std::string_view path) {
  if (std::exchange(top.is_wanted, true)) return Fail(Code::kStorage, "a root has a parent");
  top.name = path;
  top.parent = nullptr;
  std::size_t next = wanted_.size();
  for (wanted_.push_back(&top); next < wanted_.size(); ++next) {
    BackedUpDirectory& place = *wanted_[next];
    const bool is_top = place.parent == nullptr;
    place.table = !is_top && IsPartitionName(place.name) ? place.parent->table : &place;
    place.path_bytes = (is_top ? 0 : place.parent->path_bytes + 1) + place.name.size();
    memory_bytes_ += kCopiesOfPath * std::min(place.path_bytes, limits::kPathBytes);
    if (Status sound = CheckBackedUpDefinition(place); !sound) {
      return Within(Quote(place.PathText()), std::move(sound.error()));
    }
    for (auto [child, end] = children_.equal_range(place.directory.id); child != end; ++child) {
      if (std::exchange(child->second->is_wanted, true)) {
        return Fail(Code::kStorage, "a directory lies inside itself");
      }
      child->second->parent = &place;
      wanted_.push_back(child->second);
    }
  }
  return {};
}

BackedUpDirectory* BackupCatalog::Find(std::uint64_t id) {
  const auto found = directories_.find(id);
  return found != directories_.end() && found->second.is_wanted ? &found->second : nullptr;
}

}  // namespace sheaf::store
