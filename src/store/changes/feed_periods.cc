#include "store/changes/feed_periods.h"

#include <algorithm>

#include "store/catalog/resolve.h"
#include "store/changes/change_walk.h"
#include "store/changes/feed_state.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

Result<PeriodPage> ReadPeriodPage(Session& session, const Table& wanted, Nanos began,
                                  Nanos position, std::size_t limit, ChangeWalk::Sink visit) {
  // The snapshot that follows has every change up to this.
  Nanos settled = session.store().engine().SettledStamp();
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, wanted.path));
  const Nanos now = session.store().Now();
  const std::vector<FeedPeriod> periods = FeedPeriodsOf(snapshot.table.definition, now);
  const auto period = std::ranges::find(periods, began, &FeedPeriod::began);
  if (snapshot.table.id != wanted.id || period == periods.end()) return Fail(Code::kNotFound);
  SHEAF_ASSIGN(const std::optional<FeedState> state, ReadFeedState(*snapshot.reader, wanted.id));

  Nanos floor = period->ended;
  if (period->ended == 0) {
    if (!state) return Fail(Code::kStorage, "the state of a change feed is missing");
    floor = state->floor;
  } else {
    settled = std::min(settled, period->ended);
    if (state && state->floor_cause == FeedState::FloorCause::kClosed) {
      floor = std::clamp(now - kClosedFeedLife, period->floor, period->ended);
    }
  }
  if (position != 0 && position < floor) return Fail(Code::kGone);
  FeedCursor cursor{.table = wanted.id, .position = std::max(position, floor)};
  if (limit != 0)
    SHEAF_TRY(ChangeWalk(session, *snapshot.reader, cursor, settled).Run(limit, visit));
  return PeriodPage{cursor.position, period->ended != 0 && cursor.position >= period->ended};
}

}  // namespace

std::vector<FeedPeriod> FeedPeriodsOf(const TableDef& table, Nanos now) {
  std::vector<FeedPeriod> periods;
  if (table.closed_feeds != nullptr) periods = *table.closed_feeds;
  std::erase_if(periods, [now](const FeedPeriod& it) { return it.ended < now - kClosedFeedLife; });
  if (table.feed) periods.push_back({.began = table.feed->began, .images = table.feed->images});
  return periods;
}

Result<PeriodPage> ReadFeedPeriod(Session& session, const Table& table, Nanos began, Nanos position,
                                  std::size_t limit,
                                  absl::FunctionRef<Result<bool>(const ChangeRow&)> visit) {
  return session.state().memory.Retry(
      [&] { return ReadPeriodPage(session, table, began, position, limit, visit); });
}

}  // namespace sheaf::store
