#include "store/catalog/directory_finder.h"

#include <vector>

#include "store/catalog/catalog.h"
#include "store/catalog/resolve.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kMostRememberedNames = 250'000;

Status RememberNamesIn(engine::Reader& reader, std::uint64_t parent, std::uint64_t id,
                       DirectoryNames& names) {
  if (parent == 0) {
    SHEAF_ASSIGN(const std::vector<Container> containers, ReadContainers(reader));
    for (const Container& container : containers) names[RootOf(container.id)] = {0, container.name};
    return {};
  }
  const engine::KeyRange entries = EntriesOf(parent);
  std::string buffer;
  return reader.ForEach(entries, [&](std::string_view key, std::string_view row) -> Result<bool> {
    const Result<Directory> directory = DecodeDirectory(row);
    if (directory && (directory->id == id || names.size() < kMostRememberedNames)) {
      names[directory->id] = {
          parent, std::string(NameOfOrderKey(key.substr(entries.begin.size()), buffer))};
    }
    return true;
  });
}

// Reads the names of the directory and of those above it, as far as they are linked. Those of a
// parent that is remembered are read again only if `doubts_all`.
Status ReadNamesUpFrom(Session& session, std::uint64_t id, bool doubts_all) {
  DirectoryNames& names = session.state().directory_names;
  if (names.size() >= kMostRememberedNames) names.clear();
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_ASSIGN(const bool is_reachable, IsReachable(*snapshot, id));
  if (!is_reachable) names.erase(id);
  while (is_reachable && id != 0) {
    SHEAF_ASSIGN(const std::uint64_t parent, ParentOf(*snapshot, id));
    if (doubts_all || !names.contains(id)) SHEAF_TRY(RememberNamesIn(*snapshot, parent, id, names));
    id = parent;
  }
  return {};
}

// Leaves `path` empty if a name is unknown, or if they make no path.
void SetRememberedPath(const DirectoryNames& names, std::uint64_t id, Path& path) {
  std::string text;
  for (auto place = names.find(id); place != names.end() && text.size() <= limits::kPathBytes;
       place = names.find(id)) {
    text.insert(0, place->second.second + '/');
    id = place->second.first;
  }
  path = id == 0 ? Path::Parse(text).value_or(Path()) : Path();
}

}  // namespace

Result<Table> ResolveById(Session& session, std::uint64_t id, Path& path) {
  enum Source : int { kGiven, kRemembered, kUnknownNames, kAllNames };
  for (const Source source : {kGiven, kRemembered, kUnknownNames, kAllNames}) {
    if (source >= kUnknownNames) SHEAF_TRY(ReadNamesUpFrom(session, id, source == kAllNames));
    if (source != kGiven) SetRememberedPath(session.state().directory_names, id, path);
    if (path.view().empty()) continue;
    Table table{path};
    const Status resolved = Resolve(session, table);
    if (!resolved && resolved.error().code != Code::kContainerNotFound)
      return Fail(resolved.error());
    if (resolved && table.id == id) return table;
  }
  path.Clear();
  return Table();
}

}  // namespace sheaf::store
