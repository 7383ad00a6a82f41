#include "store/changes/read_changes.h"

#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "store/catalog/catalog.h"
#include "store/catalog/resolve.h"
#include "store/changes/change_walk.h"
#include "store/changes/feed_state.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

Failure ChangesLost(PathView table, std::string_view cause) {
  return Fail(Code::kGone,
              "the change feed of {} cannot go on from there: {}. Take a new cursor, and then a "
              "new copy of the table",
              Quote(table.text()), cause);
}

Failure BelowFloor(PathView table, const FeedState& state) {
  if (state.floor_cause == FeedState::FloorCause::kLargePartition) {
    return ChangesLost(table, "a partition that is too large for the feed was moved in");
  }
  return ChangesLost(table, "later changes have outlasted KeepChangesFor, and were trimmed");
}

// Compares a cursor, which may be absent, with the table that the request's path names.
Status CheckHasFeed(Session& session, const Table& table, const std::optional<FeedCursor>& cursor) {
  const std::optional<FeedDef>& feed = table.definition.feed;
  if (feed && feed->depth > 0) {
    return Invalid("{} is a partition; read the changes of its table, {}", Quote(table.path.text()),
                   Quote(OwnerOfFeed(table).text()));
  }
  if (!cursor) {
    if (!table.exists()) return Fail(Code::kNotFound);
    if (feed) return {};
    return Invalid(
        "{} has no change feed; turn it on with `sheaf feed on`, or with SetTable's Changes",
        Quote(table.path.text()));
  }
  if (cursor->table == table.id) {
    return feed ? Status() : ChangesLost(table.path, "the feed was turned off");
  }
  if (cursor->path_hash != Hash(table.path.text())) {
    // The cursor's table may have been renamed to this path, and then dropped.
    const bool is_here = ContainerOf(cursor->table) == table.container;
    SHEAF_ASSIGN(const bool lives, is_here ? IsReachable(session.engine(), cursor->table) : true);
    if (lives) return Invalid("the cursor is another table's; send it where it came from");
  }
  return ChangesLost(table.path, "the cursor's table was dropped, replaced or renamed");
}

// Carries a cursor over into the feed's present history.
Status Rejoin(PathView table, const FeedState& state, FeedCursor& cursor) {
  if (cursor.history == state.history) return {};
  const auto ancestor =
      std::ranges::find(state.ancestors, cursor.history, &FeedState::Ancestor::history);
  if (ancestor == state.ancestors.end()) {
    return ChangesLost(table, "the feed was turned off since, or the cursor is another store's");
  }
  if (cursor.last_change > ancestor->shared_until) {
    return ChangesLost(table, "the store was restored from a backup that is older than the cursor");
  }
  cursor.position = std::min(cursor.position, ancestor->shared_until);
  return {};
}

// A table's feed, and a view in which every change up to `settled` is there.
struct FeedSnapshot {
  std::uint64_t table = 0;
  Nanos settled = 0;
  std::unique_ptr<engine::Reader> reader;
  std::unique_ptr<engine::Watch> watch;
};

Result<FeedSnapshot> OpenFeed(Session& session, PathView path,
                              const std::optional<FeedCursor>& cursor, FeedSegment segment,
                              bool watches) {
  engine::Engine& engine = session.store().engine();
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  Table table{path};
  SHEAF_TRY(Resolve(session, table));
  SHEAF_TRY(CheckHasFeed(session, table, cursor));
  // In this order, the watch covers every commit that the snapshot lacks.
  FeedSnapshot feed{table.id};
  if (watches) feed.watch = engine.WatchTopic({table.id, segment.Slices()});
  feed.settled = engine.SettledStamp();
  SHEAF_ASSIGN(feed.reader, session.engine().Snapshot());
  return feed;
}

Result<FeedCursor> FirstCursor(Session& session, PathView path, const ChangeQuery& query,
                               const FeedState& state) {
  Nanos position = 0;
  if (query.from == ChangeQuery::From::kNow) position = session.store().engine().PresentStamp();
  if (query.from == ChangeQuery::From::kTime) {
    position = query.time - 1;
    using enum FeedState::FloorCause;
    if (position < state.floor && state.floor_cause != kTurnedOn && state.floor_cause != kClosed) {
      return BelowFloor(path, state);
    }
  }
  position = std::max(position, state.floor);
  return FeedCursor{.history = state.history, .position = position, .last_change = position};
}

Result<ChangePage> ReadChangePage(Session& session, PathView path, const ChangeQuery& query,
                                  const std::optional<FeedCursor>& given, ChangeWalk::Sink visit) {
  const FeedSegment segment = given ? given->segment : query.segment.value_or(FeedSegment());
  SHEAF_ASSIGN(FeedSnapshot feed, OpenFeed(session, path, given, segment, query.watches));
  SHEAF_ASSIGN(const std::optional<FeedState> state, ReadFeedState(*feed.reader, feed.table));
  if (!state) return Fail(Code::kStorage, "the state of a change feed is missing");
  SHEAF_ASSIGN(FeedCursor cursor, given ? *given : FirstCursor(session, path, query, *state));
  SHEAF_TRY(Rejoin(path, *state, cursor));
  cursor = {feed.table, state->history,  Hash(path.text()),
            segment,    cursor.position, cursor.last_change};

  // A copy that is taken after `now` must hold every change that its cursor has passed.
  const Nanos complete = std::max(feed.settled, state->floor);
  if (query.from == ChangeQuery::From::kNow && cursor.position > complete) {
    if (!given) return ChangePage{.cursor = cursor.Text(), .unsettled = cursor.position};
    cursor.position = cursor.last_change = complete;
  }
  if (cursor.position < state->floor) return BelowFloor(path, *state);

  ChangePage page{.watch = std::move(feed.watch)};
  if (query.from != ChangeQuery::From::kCursor) page.start_cursor = cursor.Text();
  ChangeWalk walk(session, *feed.reader, cursor, feed.settled);
  SHEAF_TRY(walk.Run(query.limit, visit));
  page.cursor = cursor.Text();
  page.is_cut = walk.is_cut();
  if (!page.is_cut && walk.unsettled() != 0) {
    page.unsettled = std::max(walk.unsettled(), session.store().engine().PresentStamp());
  }
  return page;
}

}  // namespace

Result<ChangePage> ReadChanges(Session& session, PathView path, const ChangeQuery& query,
                               absl::FunctionRef<Result<bool>(const ChangeRow&)> visit) {
  std::optional<FeedCursor> cursor;
  if (query.from == ChangeQuery::From::kCursor || !query.cursor.empty()) {
    SHEAF_ASSIGN(cursor, FeedCursor::Parse(query.cursor));
    if (query.segment && query.segment != cursor->segment) {
      return Invalid("the cursor is that of segment {} of {}, which cannot change; leave those out",
                     cursor->segment.index, cursor->segment.total);
    }
  }
  return session.state().memory.Retry(
      [&] { return ReadChangePage(session, path, query, cursor, visit); });
}

}  // namespace sheaf::store
