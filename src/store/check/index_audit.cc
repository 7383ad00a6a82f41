#include <map>

#include "base/hash.h"
#include "base/text.h"
#include "store/catalog/resolve.h"
#include "store/catalog/stored_schema.h"
#include "store/check/audit.h"
#include "store/index/entries.h"
#include "store/index/tasks.h"
#include "store/items/records.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kIndexTasksPart = "the work on indexes";

// The definition that readers of a directory follow. It must not be dropped.
Result<TableDef> ResolvedDefinition(Audit& audit, std::uint64_t id, std::size_t depth = 0) {
  const Audit::Place& place = audit.places.at(id);
  Table table{.id = id, .holds = place.directory.holds, .definition = place.directory.definition};
  TableDef parent;
  // The depth ends a cycle.
  if (IsPartitionName(place.name) && audit.places.contains(place.parent) &&
      depth < limits::kPathBytes) {
    SHEAF_ASSIGN(parent, ResolvedDefinition(audit, place.parent, depth + 1));
    table.definition.indexes = parent.indexes;
  }
  SHEAF_TRY(CompleteKeyRule(parent, place.name, table.definition,
                            [&] { return ReadStoredSchema(audit.reader, table); }));
  return table.definition;
}

bool HasIndexes(const Audit& audit, std::uint64_t id) {
  auto place = audit.places.find(id);
  for (std::size_t depth = 0; place != audit.places.end() && depth < limits::kPathBytes; ++depth) {
    if (!IsPartitionName(place->second.name))
      return place->second.directory.definition.indexes != nullptr;
    place = audit.places.find(place->second.parent);
  }
  return false;
}

// Compares one directory's entries with those that its items call for. Sums of their hashes tell
// whether any differ, and only then is each looked up.
class IndexAudit {
 public:
  IndexAudit(Audit& audit, std::uint64_t id, TableDef definition)
      : audit_(audit), id_(id), definition_(std::move(definition)), path_(audit.PathOf(id)) {}

  // `is_cleared` says whether the entries of an index are about to be deleted.
  Status Run(absl::FunctionRef<bool(std::uint64_t index)> is_cleared) {
    std::map<std::uint64_t, std::uint64_t> sums;
    if (definition_.indexes != nullptr) {
      SHEAF_TRY(audit_.Walk(path_, RangeOf(Space::kItems, id_),
                            [&](std::string_view key, std::string_view row) {
                              return ForEachEntry(key, row, [&](const IndexDef& index) {
                                sums[index.id] += Hash(entry_.row, Hash(entry_.key));
                                return Status();
                              });
                            }));
    }
    std::uint64_t ownerless = 0;
    SHEAF_TRY(audit_.Walk(path_, RangeOf(Space::kIndexes, id_),
                          [&](std::string_view key, std::string_view row) {
                            const std::uint64_t index = IndexOfEntry(key);
                            if (KeptIndex(index) != nullptr) {
                              sums[index] -= Hash(row, Hash(key));
                            } else {
                              ownerless += !is_cleared(index);
                            }
                            return Status();
                          }));
    if (ownerless > 0)
      audit_.Leftover(path_, fmt::format("{} entries belong to no index", ownerless));
    if (std::ranges::all_of(sums, [](const auto& sum) { return sum.second == 0; })) return {};
    SHEAF_TRY(audit_.Walk(
        path_, RangeOf(Space::kItems, id_),
        [this](std::string_view key, std::string_view row) { return CheckItem(key, row); }));
    return audit_.Walk(
        path_, RangeOf(Space::kIndexes, id_),
        [this](std::string_view key, std::string_view row) { return CheckEntry(key, row); });
  }

  // For an audit that looks at suspects: an item or an entry, if it still exists.
  Status RunOn(const std::string& key) {
    std::string row;
    SHEAF_ASSIGN(const bool found, audit_.reader.Get(key, row));
    if (!found) return {};
    return key.starts_with(static_cast<char>(Space::kItems)) ? CheckItem(key, row)
                                                             : CheckEntry(key, row);
  }

 private:
  const IndexDef* KeptIndex(std::uint64_t id) const {
    const IndexDef* const index = definition_.FindIndex(id);
    return index != nullptr && index->is_kept() ? index : nullptr;
  }

  // Sets `entry_` for each visit. A damaged item has been reported already, and has none.
  Status ForEachEntry(std::string_view key, std::string_view row,
                      absl::FunctionRef<Status(const IndexDef&)> visit) {
    if (!IsItemKey(key)) return {};
    Status read = IsContinued(row)
                      ? CompleteRecord(audit_.reader, ItemKey::OfRow(key), long_record_.assign(row))
                      : Status();
    if (read)
      read = maker_.Start(definition_.key_rule(), key, IsContinued(row) ? long_record_ : row);
    if (!read) return read.error().code == Code::kStorage ? Status() : read;
    for (const IndexDef& index : definition_.all_indexes()) {
      if (index.is_kept() && maker_.Make(index, entry_) && !entry_.key.empty())
        SHEAF_TRY(visit(index));
    }
    return {};
  }

  Status CheckItem(std::string_view key, std::string_view row) {
    return ForEachEntry(key, row, [&](const IndexDef& index) -> Status {
      std::string stored;
      SHEAF_ASSIGN(const bool found, audit_.reader.Get(entry_.key, stored));
      if (found ? stored != entry_.row : index.state == IndexDef::State::kReady) {
        Report(key, maker_.name(),
               fmt::format("its entry in the index {} is {}", Quote(index.name),
                           found ? "wrong" : "missing"));
      }
      return {};
    });
  }

  Status CheckEntry(std::string_view key, std::string_view row) {
    const IndexDef* const index = KeptIndex(IndexOfEntry(key));
    if (index == nullptr) return {};
    const Result<StoredEntry> stored = StoredEntry::Decode(key, row);
    if (!stored) {
      Report(key, "", fmt::format("an entry in the index {} is malformed", Quote(index->name)));
      return {};
    }
    const std::string item = Position::OfBytes(stored->position).KeyIn(id_);
    std::string record;
    SHEAF_ASSIGN(const bool found, audit_.reader.Get(item, record));
    bool is_called_for = false;
    if (found) {
      SHEAF_TRY(ForEachEntry(item, record, [&](const IndexDef&) {
        is_called_for |= entry_.key == key;
        return Status();
      }));
    }
    if (!is_called_for) {
      Report(key, KeyCodec(id_, definition_.key_rule()).NameOfKey(item),
             fmt::format("the index {} has a stray entry for it", Quote(index->name)));
    }
    return {};
  }

  // Rows that were read at different times may disagree, so those wait for a fresh snapshot.
  void Report(std::string_view key, std::string_view item, const std::string& problem) {
    if (!audit_.has_moved()) {
      return audit_.Damage(path_ + std::string(item),
                           problem + "; drop the index, and create it again");
    }
    audit_.suspects.emplace_back([id = id_, key = std::string(key)](Audit& fresh) -> Status {
      const auto place = fresh.places.find(id);
      if (place == fresh.places.end() || place->second.is_dropped) return {};
      SHEAF_ASSIGN(TableDef definition, ResolvedDefinition(fresh, id));
      return IndexAudit(fresh, id, std::move(definition)).RunOn(key);
    });
  }

  Audit& audit_;
  const std::uint64_t id_;
  const TableDef definition_;
  const std::string path_;
  EntryMaker maker_;
  IndexEntry entry_;
  std::string long_record_;
};

}  // namespace

Status AuditIndexTasks(Audit& audit) {
  std::set<std::uint64_t> builds;
  SHEAF_TRY(audit.Walk(kIndexTasksPart, IndexTaskRows(),
                       [&](std::string_view key, std::string_view row) -> Status {
                         SHEAF_ASSIGN(const IndexTask task, DecodeIndexTask(key, row));
                         if (task.kind == IndexTask::Kind::kBuild) builds.insert(task.index);
                         if (task.kind == IndexTask::Kind::kClear)
                           audit.cleared_indexes.insert(task.index);
                         return {};
                       }));
  for (const auto& [id, place] : audit.places) {
    for (const IndexDef& index : place.directory.definition.all_indexes()) {
      if (place.is_dropped || index.state != IndexDef::State::kBuilding ||
          builds.contains(index.id) || audit.awaits_builds)
        continue;
      audit.Damage(
          audit.PathOf(id),
          fmt::format("the build of the index {} will never end; drop it, and create it again",
                      Quote(index.name)));
    }
  }
  return {};
}

Status AuditIndexes(Audit& audit) {
  std::set<std::uint64_t> with_entries;
  SHEAF_TRY(audit.ForEachId("the indexes", Space::kIndexes, [&](std::uint64_t id) {
    with_entries.insert(id);
    if (!audit.places.contains(id))
      audit.Leftover(audit.PathOf(id), "it has index entries, but is not in the catalog");
  }));
  const auto is_cleared = [&](std::uint64_t index) {
    return audit.cleared_indexes.contains(index);
  };
  for (const auto& [id, place] : audit.places) {
    if (place.is_dropped || (!with_entries.contains(id) && !HasIndexes(audit, id))) continue;
    Result<TableDef> definition = ResolvedDefinition(audit, id);
    SHEAF_TRY(definition ? IndexAudit(audit, id, *std::move(definition)).Run(is_cleared)
                         : audit.Absorb(audit.PathOf(id), Fail(definition.error())));
  }
  return {};
}

}  // namespace sheaf::store
