#include <algorithm>
#include <map>

#include "store/jobs/job.h"
#include "store/jobs/reclaimer.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// A scan steps over each deleted row until it is compacted, so both rows and bytes count.
constexpr std::uint64_t kRowsWorthCompacting = 1024;
constexpr std::uint64_t kBytesWorthCompacting = 256 * limits::kKiB;
// For the last rows of a run of deletes that was compacted while it went on.
constexpr std::uint64_t kRowsWorthFinishing = 32;
// A run of deletes is left to end, unless it goes on for this many steps.
constexpr int kLongestRunSteps = 10;
constexpr std::size_t kMostRemembered = 16'384;
constexpr int kRestPerCompaction = 4;

// The deletions in a table or a group that have not been compacted.
struct Debt {
  Deletions deletions;
  bool has_grown = false;    // During this step.
  bool is_examined = false;  // Since it last grew.
  bool ends_a_run = false;
  int steps_growing = 0;

  bool IsDue() const {
    if (is_examined || (has_grown && steps_growing < kLongestRunSteps)) return false;
    return deletions.rows >=
               (ends_a_run && !has_grown ? kRowsWorthFinishing : kRowsWorthCompacting) ||
           deletions.bytes >= kBytesWorthCompacting;
  }
};

class CompactionJob final : public Job {
 public:
  CompactionJob() : Job("compacting deleted rows", Owner::kEachProcess) {}

  Result<Progress> Step(Session& session) override {
    const DeletionsByPrefix recent = session.store().state().backlog.TakeDeletions();
    engine::Engine& engine = session.store().engine();
    if (engine.is_shared()) return Progress();
    const Stopwatch stopwatch;
    Remember(recent);
    // A table comes before its groups, and may spare them their turn.
    for (auto& [prefix, debt] : debts_) {
      if (!debt.IsDue()) continue;
      SHEAF_TRY(session.CheckCancellation());
      SHEAF_ASSIGN(const bool is_compacted,
                   ReclaimIfWorthIt(engine, debt.deletions.keys, debt.deletions.bytes));
      debt.is_examined = true;
      debt.steps_growing = 0;
      if (is_compacted) Settle(prefix);
      if (stopwatch.elapsed() > limits::kScanStepTime) break;
    }
    Forget();
    return Progress{.rest = kRestPerCompaction * stopwatch.elapsed()};
  }

 private:
  void Remember(const DeletionsByPrefix& recent) {
    for (auto& [prefix, debt] : debts_) debt.has_grown = false;
    for (const auto& [prefix, deletions] : recent) {
      Debt& debt = debts_[prefix];
      debt.deletions.Add(deletions);
      debt.has_grown = true;
      debt.is_examined = false;
      ++debt.steps_growing;
    }
  }

  void Settle(const std::string& prefix) {
    for (auto it = debts_.find(prefix); it != debts_.end() && it->first.starts_with(prefix); ++it) {
      it->second = {.ends_a_run = it->second.has_grown};
    }
  }

  // Where they are too many, it forgets the smaller half. A group's rows still count for its table.
  void Forget() {
    std::erase_if(debts_, [](const auto& entry) {
      return entry.second.deletions.rows == 0 && !entry.second.ends_a_run;
    });
    if (debts_.size() <= kMostRemembered) return;
    std::vector<std::uint64_t> sizes;
    sizes.reserve(debts_.size());
    for (const auto& [prefix, debt] : debts_) sizes.push_back(debt.deletions.bytes);
    const auto median = sizes.begin() + static_cast<std::ptrdiff_t>(sizes.size() / 2);
    std::ranges::nth_element(sizes, median);
    std::erase_if(debts_,
                  [&](const auto& entry) { return entry.second.deletions.bytes <= *median; });
  }

  std::map<std::string, Debt> debts_;  // By the prefix of a table or a group.
};

}  // namespace

std::unique_ptr<Job> MakeCompactionJob() { return std::make_unique<CompactionJob>(); }

}  // namespace sheaf::store
