#include <algorithm>
#include <deque>
#include <limits>

#include "base/log.h"
#include "store/catalog/catalog.h"
#include "store/jobs/job.h"
#include "store/jobs/sweep.h"
#include "store/keys/catalog_keys.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// Another process may write items that expire, and then end.
constexpr Nanos kBetweenSurveys = 3600 * kNanosPerSecond;
constexpr Nanos kBetweenCheckpoints = 60 * kNanosPerSecond;

std::string CheckpointKey() { return Group(Space::kMeta, 0, kJobsLabel) + "survey"; }

Result<std::vector<Directory>> ReadDirectories(Session& session) {
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_ASSIGN(const std::vector<Container> containers, ReadContainers(*snapshot));
  std::vector<Directory> directories;
  const auto add = [&](std::string_view, std::string_view row) -> Result<bool> {
    if (const Result<Directory> directory = DecodeDirectory(row)) {
      directories.push_back(*directory);
    } else {
      LogError(fmt::format("{}. Run `sheaf check`", directory.error().detail));
    }
    return true;
  };
  for (const Container& container : containers) {
    SHEAF_TRY(snapshot->ForEach(AllEntriesOf(container.id), add));
  }
  std::ranges::sort(directories, {}, &Directory::id);
  return directories;
}

// Reads the tables that may hold expiring items, once after a start. A long survey saves its place,
// and the next one begins there and wraps around, so frequent restarts starve no table.
class SurveyJob final : public Job {
 public:
  SurveyJob() : Job("looking for expiring items", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    const Nanos now = session.store().Now();
    if (left_.empty()) {
      if (now < next_survey_) return Progress();
      SHEAF_TRY(Begin(session, now));
    }
    Sweep sweep(session);
    while (!left_.empty() && sweep.has_budget()) {
      std::vector<DueRange> later;
      if (Status swept = sweep.SweepRange(left_.front(), later); !swept) {
        // The other tables get their turn before this one is tried again.
        left_.push_back(std::move(left_.front()));
        left_.pop_front();
        return Fail(std::move(swept.error()));
      }
      for (DueRange& range : later) session.store().state().backlog.AddExpiry(std::move(range));
      if (left_.front().empty()) left_.pop_front();
    }
    if (left_.empty() ? has_checkpoint_ : now >= next_checkpoint_) {
      SHEAF_TRY(SaveCheckpoint(session, now));
    }
    return sweep.Finish(!left_.empty());
  }

 private:
  Status Begin(Session& session, Nanos now) {
    SHEAF_ASSIGN(const std::vector<Directory> directories, ReadDirectories(session));
    std::string checkpoint;
    SHEAF_ASSIGN(has_checkpoint_, session.engine().Get(CheckpointKey(), checkpoint));
    std::vector<engine::KeyRange> before;
    for (const Directory& directory : directories) {
      session.store().state().backlog.AddWrittenTable(directory.id);
      if ((directory.holds & kHoldsExpiring) == 0) continue;
      const engine::KeyRange keys = RangeOf(Space::kItems, directory.id);
      const std::string middle = std::clamp(checkpoint, keys.begin, keys.end);
      if (keys.begin < middle) before.push_back({keys.begin, middle});
      if (middle < keys.end) left_.push_back({middle, keys.end});
    }
    left_.insert(left_.end(), before.begin(), before.end());
    next_checkpoint_ = now + kBetweenCheckpoints;
    next_survey_ = session.store().engine().is_shared() ? now + kBetweenSurveys
                                                        : std::numeric_limits<Nanos>::max();
    return {};
  }

  Status SaveCheckpoint(Session& session, Nanos now) {
    const std::string key = CheckpointKey();
    SHEAF_TRY(
        session.engine().Transact({{engine::GroupOf(key)}}, [&](engine::Transaction& transaction) {
          if (left_.empty()) {
            transaction.Delete(key);
          } else {
            transaction.Put(key, left_.front().begin);
          }
          return Status();
        }));
    has_checkpoint_ = !left_.empty();
    next_checkpoint_ = now + kBetweenCheckpoints;
    return {};
  }

  std::deque<engine::KeyRange> left_;
  Nanos next_survey_ = 0;
  Nanos next_checkpoint_ = 0;
  bool has_checkpoint_ = false;
};

}  // namespace

std::unique_ptr<Job> MakeSurveyJob() { return std::make_unique<SurveyJob>(); }

}  // namespace sheaf::store
