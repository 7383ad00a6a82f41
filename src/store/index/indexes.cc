#include "store/index/indexes.h"

#include <algorithm>

#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/catalog/directories.h"
#include "store/catalog/directory_change.h"
#include "store/catalog/resolve.h"
#include "store/index/builder.h"
#include "store/index/redefinition.h"
#include "store/index/tasks.h"
#include "store/scan/partition_list.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// So few rows take no longer than the request would anyway.
constexpr std::uint64_t kRowsBuiltAtOnce = 1000;

const IndexDef* IndexNamed(const TableDef& table, std::string_view name) {
  const std::span<const IndexDef> indexes = table.all_indexes();
  const auto found = std::ranges::find(indexes, name, &IndexDef::name);
  return found != indexes.end() ? &*found : nullptr;
}

Status RefusePartition(PathView path) {
  if (TableAround(path) == path) return {};
  return Invalid("{} is a partition, and has the indexes of its table; name {}", Quote(path.text()),
                 Quote(TableAround(path).text()));
}

Status CheckNameIsFree(const Table& table, std::string_view name) {
  const IndexDef* const other = IndexNamed(table.definition, name);
  if (other == nullptr || !other->is_kept()) return {};
  return Fail(Code::kNotEmpty, "{} has an index named {}; drop it, or choose another name",
              Quote(table.path.text()), Quote(name));
}

// Closing the gate holds up every request, so what is sure to fail does not get that far.
Status CheckIndexFits(Session& session, PathView path, const IndexDef& index) {
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  const Table& table = snapshot.table;
  SHEAF_TRY(CheckNameIsFree(table, index.name));
  if (!index.is_unique) return {};
  for (const KeyColumn& column : table.definition.key_rule().partition_by)
    SHEAF_TRY(CheckUniqueAcross(index, column.name));
  SHEAF_ASSIGN(const auto partitions, AllPartitions(session, *snapshot.reader, table.id));
  for (const Partition& partition : partitions) {
    Path directory(path);
    SHEAF_TRY(directory.Append(partition.path));
    SHEAF_TRY(CheckUniqueIn(index, directory));
  }
  return {};
}

Result<const IndexDef*> RequireIndex(const Table& table, std::string_view name) {
  if (const IndexDef* const index = IndexNamed(table.definition, name)) return index;
  return Fail(Code::kNotFound, "{} has no index named {}; DescribeTable lists those that it has",
              Quote(table.path.text()), Quote(name));
}

}  // namespace

Status CreateIndex(Session& session, PathView path, const IndexDef& index) {
  SHEAF_TRY(CheckIndexDef(index));
  SHEAF_TRY(RefusePartition(path));
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_TRY(CheckIndexFits(session, path, index));
  IndexTask task;
  Status added = ChangeAlone(
      session, path, Needs::kAnyDirectory,
      [&](CatalogWriter& catalog, DirectoryEntry entry) -> Status {
        SHEAF_TRY(CheckNameIsFree(entry, index.name));
        if (const IndexDef* const failed = IndexNamed(entry.definition, index.name))
          RemoveIndex(catalog, entry.directory, failed->id);
        SHEAF_TRY(AddIndex(catalog, entry.directory, index));
        catalog.Save(entry);
        task = {.index = IndexNamed(entry.directory.definition, index.name)->id, .table = entry.id};
        return session.RequireFormat(2);
      });
  SHEAF_TRY(Audited(
      session, std::move(added),
      {.action = "redefine", .target = path.text(), .detail = "create index " + index.name}));
  BeginIndexBuild(session, path, task.table, task.index);
  return {};
}

void BeginIndexBuild(Session& session, PathView path, std::uint64_t table, std::uint64_t index) {
  // The index exists by now, and the job takes up whatever this leaves.
  IndexBuilder builder({.index = index, .table = table}, Path(path));
  if (!builder.Step(session, kRowsBuiltAtOnce).value_or(false))
    session.store().state().new_index.Ring();
}

Status DropIndex(Session& session, PathView path, std::string_view name) {
  SHEAF_TRY(RefusePartition(path));
  SHEAF_ASSIGN(const Table table, GetTable(session, path));
  SHEAF_TRY(RequireIndex(table, name));
  Status dropped =
      ChangeAlone(session, path, Needs::kAnyDirectory,
                  [&](CatalogWriter& catalog, DirectoryEntry entry) -> Status {
                    SHEAF_ASSIGN(const IndexDef* const index, RequireIndex(entry, name));
                    RemoveIndex(catalog, entry.directory, index->id);
                    catalog.Save(entry);
                    return {};
                  });
  return Audited(
      session, std::move(dropped),
      {.action = "redefine", .target = path.text(), .detail = fmt::format("drop index {}", name)});
}

Result<std::vector<IndexDescription>> DescribeIndexes(Session& session, PathView path) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  SHEAF_ASSIGN(const Table table, ResolveExisting(session, path));
  std::vector<IndexDescription> descriptions;
  for (const IndexDef& index : table.definition.all_indexes()) {
    IndexDescription& description = descriptions.emplace_back(IndexDescription{index});
    if (index.state != IndexDef::State::kBuilding) continue;
    SHEAF_ASSIGN(const auto task, ReadIndexTask(session.engine(), {.index = index.id}));
    if (task)
      description.rows_done = task->rows_done, description.percent_done = task->percent_done;
  }
  return descriptions;
}

}  // namespace sheaf::store
