#include <set>

#include "store/jobs/job.h"
#include "store/scan/regions.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// Measuring that changes nothing takes a hundredth of a core at most.
constexpr int kRestPerMeasuring = 99;
constexpr std::size_t kTablesPerStep = 256;

class RegionJob final : public Job {
 public:
  RegionJob() : Job("balancing regions", Owner::kEachProcess) {}

  Result<Progress> Step(Session& session) override {
    Backlog& backlog = session.store().state().backlog;
    if (tables_.empty()) tables_ = backlog.TakeWrittenTables();
    Duration fruitless{0};
    for (std::size_t i = 0; i < kTablesPerStep && !tables_.empty(); ++i) {
      SHEAF_TRY(session.CheckCancellation());
      const std::uint64_t table = tables_.extract(tables_.begin()).value();
      const Stopwatch stopwatch;
      const Result<bool> changed = BalanceRegions(session, table);
      if (changed.value_or(true)) backlog.AddWrittenTable(table);
      if (!changed) return Fail(changed.error());
      if (!*changed) fruitless += stopwatch.elapsed();
    }
    return Progress{!tables_.empty(), kRestPerMeasuring * fruitless};
  }

 private:
  std::set<std::uint64_t> tables_;  // What is left of this round.
};

}  // namespace

std::unique_ptr<Job> MakeRegionJob() { return std::make_unique<RegionJob>(); }

}  // namespace sheaf::store
