#include "store/index/builder.h"

#include <algorithm>

#include "store/catalog/directory_change.h"
#include "store/catalog/directory_finder.h"
#include "store/catalog/resolve.h"
#include "store/index/redefinition.h"
#include "store/items/run_edit.h"
#include "store/jobs/job.h"
#include "store/jobs/removal.h"

namespace sheaf::store {
namespace {

// A batch shares the cost of a commit, and nobody waits long for its groups.
constexpr std::uint64_t kRowsPerIndexBatch = 256;
constexpr std::size_t kBytesPerIndexBatch = 4 * limits::kMiB;
// Progress is saved, and other builds get a turn, this often.
constexpr std::chrono::milliseconds kLongestBuildStep{500};

// Null unless it is building.
const IndexDef* BuildingIndex(const Table& table, std::uint64_t id) {
  const IndexDef* const index = table.definition.FindIndex(id);
  return index != nullptr && index->state == IndexDef::State::kBuilding ? index : nullptr;
}

}  // namespace

Result<bool> SaveIndexTask(Session& session, const IndexTask& task, bool is_done) {
  bool is_gone = false;
  SHEAF_TRY(ChangeCatalog(
      session, {DirectoriesGroup(ContainerOf(task.index))}, [&](CatalogWriter& catalog) -> Status {
        SHEAF_ASSIGN(const auto stored, ReadIndexTask(catalog.transaction(), task));
        is_gone = is_done || !stored;
        if (is_gone) {
          RemoveIndexTask(catalog.transaction(), task);
        } else {
          PutIndexTask(catalog.transaction(), task);
        }
        return {};
      }));
  return is_gone;
}

Result<bool> IndexBuilder::Step(Session& session, std::uint64_t rows) {
  if (partitions_.empty()) {
    SHEAF_ASSIGN(const bool found, FindPartitions(session));
    if (!found) return SaveIndexTask(session, task_, /*is_done=*/true);
  }
  const Stopwatch stopwatch;
  const std::uint64_t last_row = task_.rows_done + rows;
  Status outcome;
  while (outcome) {
    SHEAF_TRY(session.CheckCancellation());
    const std::uint64_t directory = task_.next_key.empty() ? 0 : IdOf(task_.next_key);
    const auto partition = std::ranges::lower_bound(partitions_, directory, {}, &Partition::id);
    if (partition == partitions_.end()) break;
    // Rows lie in the order of their keys' hashes, so each slice holds as many.
    const bool is_within = partition->id == directory && task_.next_key.size() > kTableBytes;
    const std::size_t slices_done = (partition - partitions_.begin()) * kSlices +
                                    (is_within ? task_.next_key[kTableBytes] % kSlices : 0);
    task_.percent_done = 100 * slices_done / (partitions_.size() * kSlices);
    if (task_.rows_done >= last_row || stopwatch.elapsed() >= kLongestBuildStep) {
      return SaveIndexTask(session, task_, /*is_done=*/false);
    }
    outcome = IndexMore(session, *partition);
  }
  if (outcome || outcome.error().code == Code::kInvalidArgument) {
    outcome = End(session, outcome ? "" : outcome.error().detail);
    if (outcome) return true;
  }
  if (outcome.error().code != Code::kGone && outcome.error().code != Code::kNotFound)
    return Fail(outcome.error());
  // Something was renamed or dropped, so the next step looks again.
  path_.Clear();
  partitions_.clear();
  return false;
}

Result<bool> IndexBuilder::FindPartitions(Session& session) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  SHEAF_ASSIGN(const Table table, ResolveById(session, task_.table, path_));
  if (BuildingIndex(table, task_.index) == nullptr) return false;
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_ASSIGN(partitions_, AllPartitions(session, *snapshot, table.id));
  std::ranges::sort(partitions_, {}, &Partition::id);
  return true;
}

Status IndexBuilder::IndexMore(Session& session, const Partition& partition) {
  Path path = path_;
  SHEAF_TRY(path.Append(partition.path));
  SHEAF_ASSIGN(Batch batch, NextBatch(session, partition.id));
  Table table{path};
  const auto name_groups = [&](GroupSet& groups) {
    for (const std::string& group : batch.groups) groups.Add(group);
    return Status();
  };
  if (batch.rows != 0) {
    SHEAF_TRY(RunEdit(session, {&table, 1}, name_groups, [&](Edit& edit) {
      return table.id == partition.id ? IndexBatch(edit, table, batch) : Fail(Code::kGone);
    }));
    session.Recycle();
  }
  task_.rows_done += batch.rows;
  const bool is_last = batch.keys.end == RangeOf(Space::kItems, partition.id).end;
  task_.next_key = is_last ? Prefix(Space::kItems, partition.id + 1) : std::move(batch.keys.end);
  return {};
}

Result<IndexBuilder::Batch> IndexBuilder::NextBatch(Session& session,
                                                    std::uint64_t directory) const {
  Batch batch{RangeOf(Space::kItems, directory)};
  batch.keys.begin = std::max(batch.keys.begin, task_.next_key);
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  std::size_t bytes = 0;
  SHEAF_TRY(snapshot->ForEach(
      batch.keys, [&](std::string_view key, std::string_view row) -> Result<bool> {
        if (batch.rows == kRowsPerIndexBatch || bytes >= kBytesPerIndexBatch) {
          batch.keys.end = key;
          return false;
        }
        if (!IsItemKey(key)) return true;
        ++batch.rows;
        bytes += SizeOfRecord(row);
        const std::string_view group = engine::GroupOf(key);
        if (batch.groups.empty() || batch.groups.back() != group) batch.groups.emplace_back(group);
        return true;
      }));
  return batch;
}

// The rows are read again, since they may have changed before their groups were held.
Status IndexBuilder::IndexBatch(Edit& edit, const Table& table, const Batch& batch) {
  const IndexDef* const index = BuildingIndex(table, task_.index);
  if (index == nullptr) return Fail(Code::kGone);
  SHEAF_TRY(CheckUniqueIn(*index, table.path));
  engine::Transaction& transaction = edit.transaction();
  entry_count_ = 0;
  auto held = batch.groups.begin();
  SHEAF_TRY(transaction.ForEach(
      batch.keys, [&](std::string_view key, std::string_view row) -> Result<bool> {
        const std::string_view group = engine::GroupOf(key);
        while (held != batch.groups.end() && *held < group) ++held;
        // The items of any other group are newer than the index.
        if (held != batch.groups.end() && *held == group && IsItemKey(key))
          SHEAF_TRY(AddEntry(edit, table, *index, key, row));
        return true;
      }));
  for (const IndexEntry& entry : std::span(entries_).first(entry_count_)) {
    if (entry.unique_bytes != 0 &&
        edit.committer().unique_locks().Require(engine::GroupOf(entry.key))) {
      SHEAF_TRY(CheckUnique(transaction, *index, table.definition.key_rule(), entry,
                            /*is_written=*/false, edit.now()));
    }
    transaction.Put(entry.key, entry.row);
  }
  return {};
}

Status IndexBuilder::AddEntry(Edit& edit, const Table& table, const IndexDef& index,
                              std::string_view key, std::string_view row) {
  Status read;
  if (IsContinued(row)) {
    read = CompleteRecord(edit.transaction(), ItemKey::OfRow(key), long_record_.assign(row));
    row = long_record_;
  }
  if (read) read = maker_.Start(table.definition.key_rule(), key, row);
  if (!read && read.error().code == Code::kStorage) {
    LogDamagedItem(key, read.error());
    return {};
  }
  SHEAF_TRY(std::move(read));
  if (entry_count_ == entries_.size()) entries_.emplace_back();
  SHEAF_TRY(maker_.Make(index, entries_[entry_count_]));
  entry_count_ += !entries_[entry_count_].key.empty();
  return {};
}

Status IndexBuilder::End(Session& session, std::string_view cause) const {
  return ChangeAlone(session, path_, Needs::kAnyDirectory,
                     [&](CatalogWriter& catalog, DirectoryEntry entry) -> Status {
                       if (entry.id != task_.table) return Fail(Code::kGone);
                       EndIndexBuild(catalog, entry.directory, task_.index, cause);
                       catalog.Save(entry);
                       return {};
                     });
}

}  // namespace sheaf::store
