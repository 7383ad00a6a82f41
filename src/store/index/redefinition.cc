#include "store/index/redefinition.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "base/text.h"
#include "store/index/entries.h"
#include "store/index/tasks.h"
#include "store/scan/partition_list.h"

namespace sheaf::store {
namespace {

using IndexTest = absl::FunctionRef<bool(const IndexDef&)>;

// Definitions are shared, so a change works on a copy.
void ChangeIndexes(Directory& table, absl::FunctionRef<void(Indexes&)> change) {
  const std::span<const IndexDef> old = table.definition.all_indexes();
  Indexes indexes(old.begin(), old.end());
  change(indexes);
  table.definition.indexes =
      indexes.empty() ? nullptr : std::make_shared<const Indexes>(std::move(indexes));
}

// An item that has expired counts too, since it still has its entries.
Result<bool> AnyHoldsItems(engine::Reader& reader, const Table& table,
                           std::span<const Partition> partitions) {
  bool found = false;
  for (const Partition& partition : partitions) {
    const KeyCodec codec(partition.id, table.definition.key_rule());
    SHEAF_TRY(reader.ForEach(RangeOf(Space::kItems, partition.id),
                             [&](std::string_view key, std::string_view) -> Result<bool> {
                               found = IsItemKey(key) && !IsSchemaFile(codec.NameOfKey(key));
                               return !found;
                             }));
    if (found) break;
  }
  return found;
}

Status RefuseRebuild(const IndexDef& index, std::string_view change) {
  if (!index.is_unique || !index.is_kept()) return {};
  return Invalid(
      "{} would change the rows of the unique index {}; drop the index first, and then create it "
      "again",
      change, Quote(index.name));
}

// Builds those indexes of the table around `directory` again. `change` says why, in an error.
Status RebuildIndexes(CatalogWriter& catalog, PathView directory, std::string_view change,
                      IndexTest is_affected) {
  SHEAF_ASSIGN(DirectoryEntry table, catalog.Read(TableAround(directory)));
  Indexes affected;
  for (const IndexDef& index : table.definition.all_indexes()) {
    if (!index.is_kept() || !is_affected(index)) continue;
    SHEAF_TRY(RefuseRebuild(index, change));
    affected.push_back(index);
  }
  for (IndexDef& index : affected) {
    RemoveIndex(catalog, table.directory, index.id);
    index.state = IndexDef::State::kBuilding;
    SHEAF_TRY(AddIndex(catalog, table.directory, std::move(index)));
  }
  if (!affected.empty()) catalog.Save(table);
  return {};
}

// The columns that `a` gives its rows in another way than `b` does, if at all.
void AddGivenOtherwise(const KeyRule& a, const KeyRule& b, std::set<std::string_view>& columns) {
  for (const auto& given : a.partition_values) {
    const auto same_text = [&](const auto& other) {
      return other->column == given->column && other->text == given->text;
    };
    const bool is_alike = given->is_certain ? FixedValue(b, given->column.name) != nullptr
                                            : std::ranges::any_of(b.partition_values, same_text);
    if (!is_alike) columns.insert(given->column.name);
  }
}

bool MentionsAny(const IndexDef& index, const std::set<std::string_view>& columns) {
  return std::ranges::any_of(columns,
                             [&](std::string_view column) { return index.Mentions(column); });
}

std::optional<FieldType> TypeInRule(const KeyRule& rule, std::string_view column) {
  const Field* const field = rule.schema != nullptr ? rule.schema->Find(column) : nullptr;
  return field != nullptr ? std::optional(field->type) : std::nullopt;
}

Status FollowMove(Session& session, CatalogWriter& catalog, const Table& from, const Table& to,
                  bool may_stay) {
  const bool leaves = from.definition.indexes != nullptr && TableAround(from.path) != from.path;
  const bool joins = TableAround(to.path) != to.path;
  if (joins && !leaves && from.definition.indexes != nullptr) {
    return Invalid("{} has indexes, and a partition has only those of its table; drop them first",
                   Quote(from.path.inside()));
  }
  if (!leaves && (!joins || to.definition.indexes == nullptr)) return {};
  SHEAF_ASSIGN(const std::vector<Partition> partitions,
               AllPartitions(session, catalog.transaction(), from.id));
  const bool stays = may_stay && leaves && joins && TableAround(from.path) == TableAround(to.path);
  if (leaves && !stays) {
    for (const IndexDef& index : from.definition.all_indexes()) {
      for (const Partition& partition : partitions) {
        PutIndexTask(catalog.transaction(), {IndexTask::Kind::kClear, index.id, partition.id});
      }
    }
  }
  if (!joins || to.definition.indexes == nullptr) return {};
  for (const IndexDef& index : to.definition.all_indexes())
    SHEAF_TRY(CheckUniqueIn(index, to.path));
  std::set<std::string_view> changed;
  AddGivenOtherwise(from.definition.key_rule(), to.definition.key_rule(), changed);
  AddGivenOtherwise(to.definition.key_rule(), from.definition.key_rule(), changed);
  return RebuildIndexes(
      catalog, to.path, may_stay ? "this rename" : "this partition's return",
      [&](const IndexDef& index) { return !stays || MentionsAny(index, changed); });
}

}  // namespace

Status AddIndex(CatalogWriter& catalog, Directory& table, IndexDef index) {
  if (table.definition.all_indexes().size() >= limits::kIndexes) {
    return Fail(Code::kTooLarge, "the table has {} indexes, which is the limit; drop one",
                limits::kIndexes);
  }
  SHEAF_ASSIGN(const Directory fresh, catalog.AllocateDirectory(ContainerOf(table.id)));
  index.id = fresh.id;
  index.lacks_items = false;
  if (index.state == IndexDef::State::kBuilding)
    PutIndexTask(catalog.transaction(), {.index = index.id, .table = table.id});
  ChangeIndexes(table, [&](Indexes& indexes) {
    const auto place = std::ranges::lower_bound(indexes, index.name, {}, &IndexDef::name);
    indexes.insert(place, std::move(index));
  });
  return {};
}

void RemoveIndex(CatalogWriter& catalog, Directory& table, std::uint64_t id) {
  ChangeIndexes(table, [id](Indexes& indexes) {
    std::erase_if(indexes, [id](const IndexDef& index) { return index.id == id; });
  });
  RemoveIndexTask(catalog.transaction(), {.index = id});
  PutIndexTask(catalog.transaction(), {.kind = IndexTask::Kind::kClear, .index = id});
}

void EndIndexBuild(CatalogWriter& catalog, Directory& table, std::uint64_t id,
                   std::string_view cause) {
  const IndexDef* const built = table.definition.FindIndex(id);
  if (!cause.empty() && built != nullptr && built->skips_long_keys) {
    return ChangeIndexes(table, [id](Indexes& indexes) {
      std::ranges::find(indexes, id, &IndexDef::id)->lacks_items = true;
    });
  }
  RemoveIndexTask(catalog.transaction(), {.index = id});
  ChangeIndexes(table, [&](Indexes& indexes) {
    const auto index = std::ranges::find(indexes, id, &IndexDef::id);
    if (index == indexes.end() || index->state != IndexDef::State::kBuilding) return;
    index->state = cause.empty() ? IndexDef::State::kReady : IndexDef::State::kFailed;
    index->cause = cause;
    if (!cause.empty())
      PutIndexTask(catalog.transaction(), {.kind = IndexTask::Kind::kClear, .index = id});
  });
}

Status CopyIndexes(CatalogWriter& catalog, const TableDef& table, Directory& replacement,
                   bool is_empty) {
  for (IndexDef index : table.all_indexes()) {
    if (!index.is_kept() ||
        std::ranges::count(replacement.definition.all_indexes(), index.name, &IndexDef::name) != 0)
      continue;
    index.state = is_empty ? IndexDef::State::kReady : IndexDef::State::kBuilding;
    SHEAF_TRY(AddIndex(catalog, replacement, std::move(index)));
  }
  return {};
}

Status CheckIndexesAllowStaging(const Table& replaced) {
  if (TableAround(replaced.path) == replaced.path) return {};
  for (const IndexDef& index : replaced.definition.all_indexes())
    SHEAF_TRY(RefuseRebuild(index, "replacing a partition"));
  return {};
}

Status FollowSchema(Session& session, CatalogWriter& catalog, const Table& table,
                    std::shared_ptr<const Schema> schema) {
  const KeyRule& old = table.definition.key_rule();
  KeyRule rule;
  rule.AdoptSchema(std::move(schema));
  std::set<std::string_view> changed;
  if (old.key != rule.key || old.sorting_key != rule.sorting_key || old.buckets != rule.buckets) {
    changed = {old.key.name, old.sorting_key.name, rule.key.name, rule.sorting_key.name};
  }
  SHEAF_ASSIGN(const std::vector<Partition> partitions,
               AllPartitions(session, catalog.transaction(), table.id));
  for (const Partition& partition : partitions) {
    std::string_view name = std::string_view(partition.path).substr(partition.path.rfind('/') + 1);
    const std::string_view column = TakeUntil(name, '=');
    if (TypeInRule(old, column) != TypeInRule(rule, column)) changed.insert(column);
  }
  const auto is_affected = [&](const IndexDef& index) { return MentionsAny(index, changed); };
  if (std::ranges::none_of(table.definition.all_indexes(), is_affected)) return {};
  SHEAF_ASSIGN(const bool holds_items, AnyHoldsItems(catalog.transaction(), table, partitions));
  return holds_items ? RebuildIndexes(catalog, table.path, "this schema", is_affected) : Status();
}

Status FollowRename(Session& session, CatalogWriter& catalog, const Table& from, const Table& to) {
  return FollowMove(session, catalog, from, to, /*may_stay=*/true);
}

Status FollowReturn(Session& session, CatalogWriter& catalog, const Table& from, const Table& to) {
  return FollowMove(session, catalog, from, to, /*may_stay=*/false);
}

}  // namespace sheaf::store
