#include <deque>

#include "store/jobs/expiry_schedule.h"
#include "store/jobs/job.h"
#include "store/jobs/sweep.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kKeysPerFetch = 128;

// Reads only the rows that the schedule says are due.
class ExpiryJob final : public Job {
 public:
  ExpiryJob() : Job("deleting expired items", Owner::kEachProcess) {}

  Result<Progress> Step(Session& session) override {
    const Nanos now = session.store().Now();
    for (DueRange& range : session.store().state().backlog.TakeExpiries()) {
      schedule_.Add(std::move(range), now);
    }
    // What came due since goes first, so that it does not wait behind a large table.
    std::vector<DueRange> newly_due = schedule_.TakeDue(now);
    due_.insert(due_.begin(), std::move_iterator(newly_due.begin()),
                std::move_iterator(newly_due.end()));

    Sweep sweep(session);
    while (!due_.empty() && sweep.has_budget()) {
      const bool is_one_write = due_.front().is_one_write;
      if (Status swept = is_one_write ? SweepWrites(sweep) : SweepRange(sweep, now); !swept) {
        // The others get their turn before this is tried again.
        due_.push_back(std::move(due_.front()));
        due_.pop_front();
        return Fail(std::move(swept.error()));
      }
    }
    const bool has_more = !due_.empty();
    // The schedule's memory is bounded, and this queue's is not.
    if (due_.size() > limits::kScanStepRows) {
      for (DueRange& range : std::exchange(due_, {})) schedule_.Add(std::move(range), now);
    }
    return sweep.Finish(has_more);
  }

 private:
  Status SweepWrites(Sweep& sweep) {
    std::vector<std::string_view> keys;
    for (const DueRange& range : due_) {
      if (!range.is_one_write || keys.size() == kKeysPerFetch) break;
      keys.emplace_back(range.keys.begin);
    }
    SHEAF_TRY(sweep.SweepKeys(keys));
    due_.erase(due_.begin(), due_.begin() + static_cast<std::ptrdiff_t>(keys.size()));
    return {};
  }

  Status SweepRange(Sweep& sweep, Nanos now) {
    std::vector<DueRange> later;
    SHEAF_TRY(sweep.SweepRange(due_.front().keys, later));
    if (due_.front().keys.empty()) due_.pop_front();
    for (DueRange& range : later) schedule_.Add(std::move(range), now);
    return {};
  }

  ExpirySchedule schedule_;
  std::deque<DueRange> due_;
};

}  // namespace

std::unique_ptr<Job> MakeExpiryJob() { return std::make_unique<ExpiryJob>(); }

}  // namespace sheaf::store
