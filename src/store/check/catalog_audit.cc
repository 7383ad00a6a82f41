#include <set>

#include "base/bytes.h"
#include "store/catalog/access_keys.h"
#include "store/catalog/catalog.h"
#include "store/catalog/detached.h"
#include "store/check/audit.h"
#include "store/copy/copy_task.h"
#include "store/keys/catalog_keys.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kCatalogPart = "the catalog";
constexpr std::string_view kDetachedPart = "the dropped and unfinished tables";

class CatalogAudit {
 public:
  explicit CatalogAudit(Audit& audit) : audit_(audit) {}

  Status Run() {
    SHEAF_TRY(audit_.Walk(kCatalogPart, RangeOf(Space::kMeta),
                          [this](std::string_view key, std::string_view row) {
                            return audit_.Absorb(kCatalogPart, Read(key, row));
                          }));
    NameRoots();
    for (auto& [id, place] : audit_.places) CheckPlace(id, place);
    for (const auto& [id, parent] : parents_) {
      if (!audit_.places.contains(id)) {
        audit_.Damage(audit_.PathOf(parent.id),
                      "the entry of one of its subdirectories is missing");
      }
    }
    for (const std::uint64_t table : with_bad_boundaries_) {
      audit_.Damage(audit_.PathOf(table), "a region boundary is malformed");
    }
    return {};
  }

 private:
  Status Read(std::string_view key, std::string_view row) {
    const std::string_view group = engine::GroupOf(key);
    const std::string_view label = LabelOf(key);
    const std::string_view suffix = key.substr(group.size());
    if (label == kBoundariesLabel && !IsBoundary(suffix, row)) {
      with_bad_boundaries_.insert(IdOf(key));
    }
    if (RunningCopyRows().Contains(key) || EndedCopyRows().Contains(key)) {
      SHEAF_TRY(DecodeCopyTask(key, row));
    }
    if (group == AccessKeysGroup()) SHEAF_TRY(DecodeAccessKey(key, row));
    if (label != kContainersLabel && label != kDirectoriesLabel) return {};

    ByteReader name(suffix);
    ByteReader value(row);
    const char kind = name.Little<char>();
    if (kind == kEntry) return ReadEntry(ContainerOf(IdOf(key)), name, row);
    const auto number = value.Little<std::uint64_t>();
    if (kind == kCounter) counters_[ContainerOf(IdOf(key))] = number;
    if (kind == kParent)
      parents_[name.Big64()] = {number, std::string(value.Take(value.rest().size()))};
    if (kind == kContainerName) {
      containers_.push_back({std::string(name.rest()), number, value.Little<Nanos>()});
    }
    if (!name.ok() || !value.finished()) return Fail(Code::kStorage, "a row is malformed");
    return {};
  }

  static bool IsBoundary(std::string_view bytes, std::string_view row) {
    const std::optional<Position> position = Position::Parse(bytes);
    return (row == kByHand || row == kBySize) && position && position->suffix().empty() &&
           IsInItsSlice(position->KeyIn(0));
  }

  Status ReadEntry(std::uint64_t container, ByteReader name, std::string_view row) {
    Audit::Place place{.parent = name.Big64()};
    SHEAF_ASSIGN(place.directory, DecodeDirectory(row));
    const std::uint64_t id = place.directory.id;
    if (ContainerOf(id) != container || (place.parent == 0) != (id == RootOf(container)) ||
        (place.parent != 0 && !IsOrderKey(name.rest()))) {
      return Fail(Code::kStorage, "a directory's entry is malformed");
    }
    std::string buffer;
    if (place.parent != 0) place.name = NameOfOrderKey(name.rest(), buffer);
    if (audit_.places.try_emplace(id, place).second) return {};
    return Fail(Code::kStorage, "the directory '{}' has the id of another, or of a dropped one",
                place.name);
  }

  void NameRoots() {
    for (const Container& container : containers_) {
      const auto root = audit_.places.find(RootOf(container.id));
      if (root == audit_.places.end() || root->second.is_dropped || !root->second.name.empty()) {
        audit_.Damage(container.name + '/', "the container has no root directory of its own");
        continue;
      }
      root->second.name = container.name;
      ++audit_.inventory.containers;
      if (container.id > counters_[0]) {
        audit_.Damage(container.name + '/', "a new container would get its id");
      }
    }
  }

  void CheckPlace(std::uint64_t id, Audit::Place& place) {
    if (place.is_dropped) return;
    const auto damage = [&](std::string problem) {
      audit_.Damage(audit_.PathOf(id), std::move(problem));
    };
    const KeyRule& keys = place.directory.definition.key_rule();
    std::string declared_keys;
    if (keys.is_declared()) AppendKeyRule(declared_keys, keys);
    const auto parent = parents_.find(id);
    if (parent == parents_.end() || parent->second.id != place.parent ||
        parent->second.declared_keys != declared_keys) {
      damage("the row that names its parent is missing or wrong");
    }
    const Audit::Place* top = &place;
    for (std::size_t depth = 0; !top->is_dropped && top->parent != 0; ++depth) {
      const auto above = audit_.places.find(top->parent);
      if (above == audit_.places.end() || depth == audit_.places.size()) break;
      top = &above->second;
    }
    place.is_dropped = top->is_dropped;
    if (place.is_dropped) return;
    if (top->parent != 0 || top->name.empty()) return damage("no path leads to it");
    if (place.parent == 0) return;
    ++audit_.inventory.directories;
    const Table above{.definition = audit_.places.at(place.parent).directory.definition};
    const Result<SharedKeyRule> wanted = KeysOfNewDirectory(above, place.name);
    if (IsPartitionName(place.name) &&
        (!wanted || (*wanted != nullptr ? !(*wanted)->NamesItemsAs(keys) : keys.is_declared()))) {
      damage("it is a partition, and has other keys than its table");
    }
    if (id - RootOf(ContainerOf(id)) > counters_[ContainerOf(id)]) {
      damage("a new directory would get its id");
    }
  }

  Audit& audit_;
  std::vector<Container> containers_;
  std::map<std::uint64_t, std::uint64_t> counters_;  // By container; 0 counts the containers.
  struct ParentRow {
    std::uint64_t id = 0;
    std::string declared_keys;
  };
  std::map<std::uint64_t, ParentRow> parents_;
  std::set<std::uint64_t> with_bad_boundaries_;
};

}  // namespace

Status AuditDetached(Audit& audit) {
  const auto note = [&](std::string_view key, std::string_view row) -> Status {
    SHEAF_ASSIGN(const Detached detached, DecodeDetached(key, row));
    if (detached.kind == Detached::Kind::kAttached) {
      audit.awaits_builds = true;
    } else if (!audit.places.try_emplace(detached.directory.id, Audit::Place{.is_dropped = true})
                    .second) {
      return Fail(Code::kStorage, "the table '{}' is listed twice, or waits to be freed",
                  detached.path);
    }
    return {};
  };
  return audit.Walk(kDetachedPart, DetachedRows(), [&](std::string_view key, std::string_view row) {
    return audit.Absorb(kDetachedPart, note(key, row));
  });
}

Status AuditCatalog(Audit& audit) { return CatalogAudit(audit).Run(); }

}  // namespace sheaf::store
