#include "store/catalog/directory_tree.h"

#include <unordered_map>
#include <unordered_set>

#include "base/bytes.h"
#include "store/catalog/catalog.h"

namespace sheaf::store {

Result<std::vector<TreeEntry>> ReadSubdirectories(engine::Reader& reader, std::uint64_t root) {
  std::vector<TreeEntry> tree;
  const auto first_child = reader.Scan(EntriesOf(root), engine::Direction::kForward);
  SHEAF_TRY(first_child->status());
  if (!first_child->valid()) return tree;

  const engine::KeyRange entries = AllEntriesOf(ContainerOf(root));
  const auto parent_of = [&](std::string_view key) {
    return ByteReader(key.substr(entries.begin.size())).Big64();
  };
  std::unordered_multimap<std::uint64_t, std::uint64_t> children;
  SHEAF_TRY(reader.ForEach(entries, [&](std::string_view key, std::string_view row) {
    // A damaged entry matters only if it lies below the root.
    if (const Result<Directory> child = DecodeDirectory(row)) {
      children.emplace(parent_of(key), child->id);
    }
    return Result<bool>(true);
  }));
  std::unordered_set<std::uint64_t> inside;
  for (std::vector<std::uint64_t> unvisited = {root}; !unvisited.empty();) {
    const std::uint64_t id = unvisited.back();
    unvisited.pop_back();
    if (!inside.insert(id).second) continue;
    for (auto [child, end] = children.equal_range(id); child != end; ++child) {
      unvisited.push_back(child->second);
    }
  }
  SHEAF_TRY(
      reader.ForEach(entries, [&](std::string_view key, std::string_view row) -> Result<bool> {
        if (!inside.contains(parent_of(key))) return true;
        SHEAF_ASSIGN(Directory directory, DecodeDirectory(row));
        tree.push_back({std::string(key), std::string(row), std::move(directory)});
        return true;
      }));
  return tree;
}

}  // namespace sheaf::store
