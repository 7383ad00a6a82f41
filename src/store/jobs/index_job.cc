#include <map>

#include "base/log.h"
#include "store/catalog/directory.h"
#include "store/index/builder.h"
#include "store/index/tasks.h"
#include "store/jobs/job.h"
#include "store/keys/index_keys.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kEntriesPerDeletion = 512;
constexpr std::size_t kTasksPerStep = 64;

// The first few tasks of one kind.
Result<std::vector<IndexTask>> ReadTasks(Session& session, IndexTask::Kind kind) {
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  std::vector<IndexTask> tasks;
  const auto rows = engine::KeyRange::Prefixed(IndexTaskRows().begin + static_cast<char>(kind));
  SHEAF_TRY(
      snapshot->ForEach(rows, [&](std::string_view key, std::string_view row) -> Result<bool> {
        if (Result<IndexTask> task = DecodeIndexTask(key, row)) {
          tasks.push_back(*std::move(task));
        } else {
          LogError(fmt::format("{}. Run `sheaf check`", task.error().detail));
        }
        return tasks.size() < kTasksPerStep;
      }));
  return tasks;
}

// Each build gets a turn in each step, so a small one does not wait for a large one.
class IndexBuildJob final : public Job {
 public:
  IndexBuildJob() : Job("building an index", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    SHEAF_ASSIGN(const std::vector<IndexTask> tasks, ReadTasks(session, IndexTask::Kind::kBuild));
    std::map<std::uint64_t, IndexBuilder> earlier = std::exchange(builders_, {});
    Status outcome;
    for (const IndexTask& task : tasks) {
      IndexBuilder& builder = earlier.try_emplace(task.index, task).first->second;
      const Result<bool> is_done = builder.Step(session);
      if (!is_done) outcome = Fail(is_done.error());
      if (!is_done.value_or(false)) builders_.insert(earlier.extract(task.index));
    }
    SHEAF_TRY(std::move(outcome));
    return Progress{.has_more = !tasks.empty()};
  }

  Alarm& alarm(Store& store) override { return store.state().new_index; }

 private:
  std::map<std::uint64_t, IndexBuilder> builders_;  // By index.
};

// Nobody writes or reads the entries of an index that is gone, so deleting them takes no lock. It
// looks in the whole container, since a partition may have left its table meanwhile.
class IndexClearJob final : public Job {
 public:
  IndexClearJob() : Job("freeing a dropped index", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    SHEAF_ASSIGN(std::vector<IndexTask> tasks, ReadTasks(session, IndexTask::Kind::kClear));
    const Stopwatch stopwatch;
    const auto has_time = [&] { return stopwatch.elapsed() < limits::kScanStepTime; };
    for (IndexTask& task : tasks) {
      if (!has_time()) break;
      engine::KeyRange left = RangeLeft(task);
      while (!left.empty() && has_time()) SHEAF_TRY(DeleteSome(session, task.index, left));
      task.next_key = left.begin;
      SHEAF_TRY(SaveIndexTask(session, task, left.empty()));
    }
    return Progress{.has_more = !tasks.empty(), .rest = stopwatch.elapsed()};
  }

 private:
  static engine::KeyRange RangeLeft(const IndexTask& task) {
    const std::uint64_t container = ContainerOf(task.index);
    engine::KeyRange range{Prefix(Space::kIndexes, RootOf(container)),
                           RangeOf(Space::kIndexes, RootOf(container + 1) - 1).end};
    if (task.only_directory != 0) range = RangeOf(Space::kIndexes, task.only_directory);
    range.begin = std::max(range.begin, task.next_key);
    return range;
  }

  // Takes what it has passed off `left`.
  static Status DeleteSome(Session& session, std::uint64_t index, engine::KeyRange& left) {
    SHEAF_TRY(session.CheckCancellation());
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    const auto cursor = snapshot->Scan(left, engine::Direction::kForward);
    BacklogNotes notes;
    std::vector<std::string> keys;
    for (std::size_t moves = 0; cursor->valid() && moves < kEntriesPerDeletion; ++moves) {
      const std::string_view key = cursor->key();
      const engine::KeyRange wanted = EntriesInSlice(IdOf(key), key[kTableBytes], index);
      if (wanted.Contains(key)) {
        notes.NoteDeletion(ItemKey::OfRow(keys.emplace_back(key)), cursor->value().size());
        cursor->Next();
      } else {
        cursor->SkipTo(
            key < wanted.begin
                ? wanted.begin
                : engine::KeyRange::Prefixed(key.substr(0, engine::kKeyHeaderBytes)).end);
      }
    }
    SHEAF_TRY(cursor->status());
    SHEAF_TRY(session.engine().Transact({}, [&](engine::Transaction& transaction) {
      for (const std::string& key : keys) transaction.Delete(key);
      return Status();
    }));
    notes.PublishTo(session.store().state().backlog);
    left.begin = cursor->valid() ? cursor->key() : std::string_view(left.end);
    return {};
  }
};

}  // namespace

std::unique_ptr<Job> MakeIndexBuildJob() { return std::make_unique<IndexBuildJob>(); }
std::unique_ptr<Job> MakeIndexClearJob() { return std::make_unique<IndexClearJob>(); }

}  // namespace sheaf::store
