#include "table/read/table_list.h"

#include <optional>

#include "base/text.h"
#include "store/access/caller.h"
#include "store/catalog/directories.h"
#include "store/keys/key_attributes.h"
#include "store/scan/listing.h"
#include "store/scan/scan.h"
#include "table/plan/partitions.h"

namespace sheaf::table {
namespace {

constexpr std::string_view kTableListPurpose = "table list";
constexpr std::size_t kDirectoriesPerPage = 10'000;
// A directory whose first items are all files is taken for a folder of files.
constexpr std::uint64_t kItemsToLookAt = 1000;

// A directory that was dropped meanwhile is empty.
template <typename T>
Result<T> OrIfDropped(Result<T> result, T otherwise) {
  return !result && result.error().code == Code::kNotFound ? otherwise : std::move(result);
}

Result<bool> StartsWithRows(store::Session& session, PathView directory) {
  bool found = false;
  SHEAF_TRY(store::Scan(session, directory, {.as_stored = true, .budget = {kItemsToLookAt}},
                        [&](const ItemView& item) { return !(found = store::IsRow(item)); }));
  return found;
}

// A table without a schema may have its rows in partitions, of which the first is looked at.
Result<bool> IsTable(store::Session& session, PathView directory) {
  if (!store::Reaches(session, directory)) return false;
  SHEAF_ASSIGN(const store::Table table, store::GetTable(session, directory));
  if (table.definition.stream) return false;
  if (table.definition.keys != nullptr) return true;
  PartitionWalk walk(directory);
  for (std::optional<Partition> outer;;) {
    SHEAF_ASSIGN(std::optional<Partition> inner,
                 walk.Next(session, [](std::string_view) { return false; }));
    if (!inner || (outer && !outer->IsParentOf(*inner))) return false;
    Path path(directory);
    SHEAF_TRY(path.Append(inner->path));
    SHEAF_ASSIGN(const bool has_rows, StartsWithRows(session, path));
    if (has_rows) return true;
    outer = std::move(inner);
  }
}

// A directory on the way down, and the name of the subdirectory that was last entered.
struct ListLevel {
  Path path;
  bool is_table = false;
  std::string after;
};

// The next subdirectory that is not one of a table's partitions, or nothing.
Result<std::string> NextSubdirectory(store::Session& session, const ListLevel& level) {
  for (std::string after = level.after;;) {
    std::string name;
    SHEAF_TRY(store::List(session, level.path, {.after = after, .only_directories = true},
                          [&](const store::ListEntry& entry) {
                            name = entry.name;
                            return false;
                          }));
    if (!level.is_table || !IsPartitionName(name)) return name;
    // No name holds this byte, so all partitions of the column come before it.
    after = name.substr(0, name.find('=') + 1) + '\xFF';
  }
}

Status Enter(store::Session& session, std::vector<ListLevel>& levels, Path path) {
  if (!levels.empty()) levels.back().after = path.view().name();
  SHEAF_ASSIGN(const bool is_table, OrIfDropped(IsTable(session, path), false));
  levels.push_back({std::move(path), is_table});
  return {};
}

}  // namespace

Result<TableList> ListTables(store::Session& session, PathView directory, std::string_view marker,
                             std::size_t limit) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_TRY(store::GetDirectory(session, directory));
  const Result<Path> last =
      Path::Parse(marker.empty() ? std::string(directory.text())
                                 : Unseal(kTableListPurpose, marker).value_or(""));
  if (!last || !last->view().IsWithin(directory)) {
    return Invalid("Marker is {}; send this directory's NextMarker unchanged", Quote(marker));
  }
  std::vector<ListLevel> levels;
  SHEAF_TRY(Enter(session, levels, Path(directory)));
  while (levels.back().path.view() != last->view()) {
    SHEAF_TRY(Enter(session, levels, Path(last->view().StepBelow(levels.back().path))));
  }

  TableList list;
  Path entered = *last;
  for (std::size_t visited = 0; !levels.empty();) {
    SHEAF_TRY(session.CheckCancellation());
    SHEAF_ASSIGN(const std::string name,
                 OrIfDropped(NextSubdirectory(session, levels.back()), std::string()));
    Path path = levels.back().path;
    levels.back().after = name;
    if (name.empty()) levels.pop_back();
    // A rename may have put a directory deeper than a path can reach.
    if (name.empty() || !path.AppendName(name)) continue;
    if (list.tables.size() == limit || visited++ == kDirectoriesPerPage) {
      list.next_marker = Seal(kTableListPurpose, entered.view().text());
      break;
    }
    SHEAF_TRY(Enter(session, levels, entered = path));
    if (levels.back().is_table) list.tables.push_back(std::move(path));
  }
  return list;
}

}  // namespace sheaf::table
