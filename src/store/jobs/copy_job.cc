#include <map>

#include "base/log.h"
#include "base/text.h"
#include "store/copy/copier.h"
#include "store/copy/copies.h"
#include "store/copy/rewind.h"
#include "store/jobs/job.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// Other copies get a turn after this long, so a small one does not wait for a large one.
constexpr std::chrono::milliseconds kCopyTurn{250};
constexpr Nanos kEndedCopyLife = 24 * 3600 * kNanosPerSecond;
constexpr Nanos kBetweenCopySweeps = 3600 * kNanosPerSecond;

Result<std::vector<CopyTask>> ReadCopyTasks(Session& session, engine::KeyRange rows,
                                            absl::FunctionRef<bool(const CopyTask&)> is_wanted) {
  std::vector<CopyTask> tasks;
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_TRY(ForEachCopyTask(*snapshot, std::move(rows), [&](CopyTask task) {
    if (is_wanted(task)) tasks.push_back(std::move(task));
    return Result<bool>(true);
  }));
  return tasks;
}

class CopyJob final : public Job {
 public:
  CopyJob() : Job("copying a table", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    SHEAF_ASSIGN(const std::vector<CopyTask> tasks,
                 ReadCopyTasks(session, RunningCopyRows(), [](const CopyTask&) { return true; }));
    auto earlier = std::exchange(copiers_, {});
    Status outcome;
    for (const CopyTask& task : tasks) {
      std::unique_ptr<Copier> copier = std::move(earlier[task.target.id]);
      if (copier == nullptr || copier->task().commits != task.commits) {
        copier = std::make_unique<Copier>(session.store(), task);
      }
      const Result<bool> goes_on = TakeTurn(session, *copier);
      if (!goes_on) outcome = Fail(goes_on.error());
      if (goes_on.value_or(false)) copiers_[task.target.id] = std::move(copier);
      session.Recycle();
    }
    SHEAF_TRY(std::move(outcome));
    if (tasks.empty()) SHEAF_TRY(ForgetEnded(session));
    return Progress{.has_more = !tasks.empty()};
  }

  Alarm& alarm(Store& store) override { return store.state().new_copy; }

 private:
  // Returns whether the copy is still running.
  static Result<bool> TakeTurn(Session& session, Copier& copier) {
    const Result<bool> is_whole = copier.Step(session, kCopyTurn);
    if (is_whole && !*is_whole) return true;
    const CopyTask& task = copier.task();
    Status ended = is_whole ? FinishCopy(session, task) : Fail(is_whole.error());
    if (ended) return false;
    // A server that stops leaves the copy for the next.
    SHEAF_TRY(session.CheckCancellation());
    SHEAF_ASSIGN(const auto stored, ReadCopyTask(session.engine(), task.target.id));
    if (!stored || stored->state != CopyTask::State::kRunning) return false;
    Error& error = ended.error();
    if (StateAfter(error) == CopyTask::State::kRunning) return Fail(std::move(error));
    if (error.code == Code::kGone) {
      error.detail = "the store was restored from a backup during the copy; copy again";
    }
    SHEAF_TRY(FailCopy(session, task, error));
    // The cause may quote an item's values, so only its caller learns it.
    LogWarning(fmt::format("the copy of {} to {} has failed", Quote(task.from.view().text()),
                           Quote(task.target.path.view().text())));
    return false;
  }

  Status ForgetEnded(Session& session) {
    const Nanos now = session.store().Now();
    if (now < next_sweep_) return {};
    SHEAF_ASSIGN(const std::vector<CopyTask> old,
                 ReadCopyTasks(session, EndedCopyRows(), [&](const CopyTask& task) {
                   return task.ended < now - kEndedCopyLife;
                 }));
    for (const CopyTask& task : old) {
      SHEAF_TRY(session.CheckCancellation());
      if (task.at != 0) SHEAF_TRY(DropRows(session, RewoundRowsOf(task.target.id)));
      SHEAF_TRY(
          ChangeDirectoriesOf(session, ContainerOf(task.target.id), [&](CatalogWriter& catalog) {
            RemoveEndedCopyTask(catalog.transaction(), task.target.id);
            return Status();
          }));
    }
    next_sweep_ = now + kBetweenCopySweeps;
    return {};
  }

  std::map<std::uint64_t, std::unique_ptr<Copier>> copiers_;  // By the copy's id.
  Nanos next_sweep_ = 0;
};

}  // namespace

std::unique_ptr<Job> MakeCopyJob() { return std::make_unique<CopyJob>(); }

}  // namespace sheaf::store
