#include <algorithm>
#include <map>
#include <vector>

#include "base/log.h"
#include "store/changes/feed.h"
#include "store/changes/feed_state.h"
#include "store/jobs/job.h"
#include "store/jobs/reclaimer.h"
#include "store/keys/change_keys.h"

namespace sheaf::store {
namespace {

// A change stays for a sixteenth longer than it must, and for ten minutes longer at most.
constexpr std::int64_t kTrimsPerKeep = 16;
constexpr std::int64_t kLongestTrimSeconds = 600;
// Looking over the feeds gets a hundredth of a core, and returning their space a fifth.
constexpr int kRestPerListing = 99;
constexpr int kRestPerTrimming = 4;

// Frees the changes of one feed up to a stamp.
class Trim {
 public:
  Trim(Session& session, std::uint64_t table, Nanos last)
      : session_(session), table_(table), last_(last) {}

  Status Run(Reclaimer& reclaimer) {
    SHEAF_TRY(FindRows());
    if (ranges_.empty()) return {};
    // The floor is the last change that goes, so a reader that has missed none can go on.
    SHEAF_TRY(UpdateFeedState(session_.engine(), table_, [&](std::optional<FeedState>& state) {
      if (newest_ <= state->floor) return;
      state->floor = newest_;
      state->floor_cause = FeedState::FloorCause::kTrimmed;
    }));
    engine::Engine& engine = session_.store().engine();
    for (const engine::KeyRange& range : ranges_) {
      SHEAF_TRY(session_.CheckCancellation());
      SHEAF_ASSIGN(const std::uint64_t bytes, engine.is_shared() ? 0 : engine.EstimateBytes(range));
      SHEAF_TRY(reclaimer.Drop(session_, range, bytes));
    }
    return {};
  }

 private:
  Status FindRows() {
    SHEAF_ASSIGN(const auto snapshot, session_.engine().Snapshot());
    const auto rows = snapshot->Scan(RangeOf(Space::kChanges, table_), engine::Direction::kForward);
    while (rows->valid()) {
      SHEAF_TRY(session_.CheckCancellation());
      const std::optional<ChangeKey> oldest = ChangeKey::Parse(rows->key());
      if (!oldest) {
        rows->Next();
        continue;
      }
      if (oldest->stamp <= last_) {
        ranges_.push_back(ChangesBetween(table_, oldest->slice, 0, last_));
        SHEAF_TRY(NoteNewest(*snapshot->Scan(ranges_.back(), engine::Direction::kReverse)));
      }
      rows->SkipTo(ChangesInSlices(table_, 0, oldest->slice + 1).end);
    }
    return rows->status();
  }

  Status NoteNewest(const engine::Cursor& rows) {
    if (!rows.valid()) return rows.status();
    const std::optional<ChangeKey> key = ChangeKey::Parse(rows.key());
    newest_ = std::max(newest_, key ? std::min(key->stamp, last_) : last_);
    return {};
  }

  Session& session_;
  const std::uint64_t table_;
  const Nanos last_;
  std::vector<engine::KeyRange> ranges_;
  Nanos newest_ = 0;
};

// The feeds' stored states are its cursor: that of a feed that is off goes after its last change.
class TrimJob final : public Job {
 public:
  TrimJob() : Job("trimming change feeds", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    const Stopwatch listing;
    SHEAF_TRY(ListFeeds(session));
    Progress progress{.rest = feeds_.empty() ? Duration(0) : kRestPerListing * listing.elapsed()};
    progress.rest = std::min<Duration>(progress.rest, std::chrono::milliseconds(feeds_.size()));

    const Stopwatch trimming;
    const Nanos now = session.store().Now();
    for (auto& [table, feed] : feeds_) {
      if (now < feed.due) continue;
      const bool is_closed = feed.state.floor_cause == FeedState::FloorCause::kClosed;
      const std::int64_t seconds =
          is_closed ? kLongestTrimSeconds : feed.state.keep_seconds / kTrimsPerKeep;
      feed.due = now + std::min(seconds, kLongestTrimSeconds) * kNanosPerSecond;
      Status trimmed = TrimFeed(session, table, feed.state, now);
      if (trimmed) continue;
      if (trimmed.error().code != Code::kStorage) {
        feed.due = 0;
        return Fail(std::move(trimmed.error()));
      }
      LogError(
          fmt::format("passing over a change feed: {}. Run `sheaf check`", trimmed.error().detail));
      feed.due = now + kLongestTrimSeconds * kNanosPerSecond;
    }
    SHEAF_TRY(reclaimer_.Settle(session.store().engine()));
    progress.rest += kRestPerTrimming * trimming.elapsed();
    return progress;
  }

 private:
  struct Feed {
    FeedState state;
    Nanos due = 0;
  };

  Status ListFeeds(Session& session) {
    std::map<std::uint64_t, Feed> feeds;
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    SHEAF_TRY(snapshot->ForEach(FeedStateRows(), [&](std::string_view key, std::string_view row) {
      // Readers and `sheaf check` report a damaged state.
      const std::uint64_t table = TableOfFeedState(key);
      if (Result<FeedState> state = DecodeFeedState(row); state && table != 0) {
        const Feed& known = feeds_[table];
        const Nanos due = known.state.keep_seconds == state->keep_seconds &&
                                  known.state.floor_cause == state->floor_cause
                              ? known.due
                              : 0;
        feeds[table] = {*std::move(state), due};
      }
      return Result<bool>(true);
    }));
    feeds_ = std::move(feeds);
    return {};
  }

  Status TrimFeed(Session& session, std::uint64_t table, const FeedState& state, Nanos now) {
    const bool is_off = state.keep_seconds == 0;
    // The margin allows for readers whose clocks are behind.
    const Nanos closed_outlasted = now - kClosedFeedLife - kLongestTrimSeconds * kNanosPerSecond;
    if (state.floor_cause == FeedState::FloorCause::kClosed && closed_outlasted < state.floor) {
      return Trim(session, table, std::max<Nanos>(closed_outlasted, 0)).Run(reclaimer_);
    }
    // A change that is not settled may have a neighbour that is still to commit.
    const Nanos outlasted = std::min(now - state.keep_seconds * kNanosPerSecond,
                                     session.store().engine().SettledStamp());
    SHEAF_TRY(Trim(session, table, std::max(state.floor, is_off ? 0 : outlasted)).Run(reclaimer_));
    if (!is_off) return {};
    return UpdateFeedState(session.engine(), table, [&](std::optional<FeedState>& current) {
      if (current == state) current.reset();
    });
  }

  std::map<std::uint64_t, Feed> feeds_;
  Reclaimer reclaimer_;
};

}  // namespace

std::unique_ptr<Job> MakeTrimJob() { return std::make_unique<TrimJob>(); }

}  // namespace sheaf::store
