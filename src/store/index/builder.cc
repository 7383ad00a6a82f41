#include "store/index/builder.h"

#include <algorithm>

#include "store/catalog/directory_change.h"
#include "store/catalog/directory_finder.h"
#include "store/catalog/resolve.h"
#include "store/index/backfill.h"
#include "store/index/redefinition.h"
#include "store/jobs/job.h"

namespace sheaf::store {
namespace {

// A longer chunk is cheaper for each row, but a crash repeats it and other builds wait for it.
constexpr std::chrono::duration<double> kChunkTime{3};
// Progress is saved, and other builds get a turn, after the chunk that passes this.
constexpr std::chrono::milliseconds kLongestBuildStep{500};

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
    if (!found) return true;
  }
  const Stopwatch stopwatch;
  const std::uint64_t first_row = task_.rows_done;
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
    const std::uint64_t rows_left = rows - (task_.rows_done - first_row);
    if (rows_left == 0 || stopwatch.elapsed() >= kLongestBuildStep) {
      return SaveIndexTask(session, task_, /*is_done=*/false);
    }
    outcome = IndexMore(session, *partition, rows_left);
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
  if (BuildingIndex(table, task_.index) == nullptr) {
    // The task goes while the gate is held, so that a dropped table cannot come back first.
    SHEAF_TRY(SaveIndexTask(session, task_, /*is_done=*/true));
    return false;
  }
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_ASSIGN(partitions_, AllPartitions(session, *snapshot, table.id));
  std::ranges::sort(partitions_, {}, &Partition::id);
  return true;
}

Status IndexBuilder::IndexMore(Session& session, const Partition& partition, std::uint64_t rows) {
  Path path = path_;
  SHEAF_TRY(path.Append(partition.path));
  const Stopwatch stopwatch;
  SHEAF_ASSIGN(Backfilled done, Backfill(session, {path, partition.id, task_.index, task_.next_key,
                                                   std::min(rows, chunk_rows_)}));
  task_.rows_done += done.rows;
  task_.next_key = std::move(done.next_key);
  if (done.rows >= kFewestChunkRows || stopwatch.elapsed() > kChunkTime) {
    const auto rows_in_time =
        static_cast<std::uint64_t>(kChunkTime / stopwatch.elapsed() * done.rows);
    chunk_rows_ = std::max(rows_in_time, kFewestChunkRows);
  }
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
