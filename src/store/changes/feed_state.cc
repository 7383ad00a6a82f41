#include "store/changes/feed_state.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "store/catalog/catalog.h"
#include "store/keys/change_keys.h"

namespace sheaf::store {
namespace {

// A cursor outlasts this many restores between two of its uses.
constexpr std::size_t kFeedAncestors = 16;

bool IsFeedPosition(Nanos stamp) { return stamp >= 0 && stamp <= kEndOfStamps; }

}  // namespace

Result<FeedState> DecodeFeedState(std::string_view row) {
  ByteReader reader(row);
  FeedState state{reader.Little<std::int64_t>(), reader.Little<Nanos>(),
                  reader.Little<FeedState::FloorCause>(), reader.Little<std::uint64_t>()};
  while (reader.rest().size() >= sizeof(FeedState::Ancestor)) {
    state.ancestors.push_back(reader.Little<FeedState::Ancestor>());
  }
  if (!reader.rest().empty()) {
    state.last_break = reader.Little<Nanos>();
    state.break_cause = reader.Little<FeedState::Break>();
  }
  if (!reader.finished() || state.break_cause > FeedState::Break::kReplacement ||
      state.keep_seconds < 0 || state.keep_seconds > limits::kTimeToLiveSeconds ||
      !IsFeedPosition(state.floor) || state.floor_cause > FeedState::FloorCause::kClosed ||
      !std::ranges::all_of(state.ancestors, IsFeedPosition, &FeedState::Ancestor::shared_until)) {
    return Fail(Code::kStorage, "the state of a change feed is damaged");
  }
  return state;
}

Result<std::optional<FeedState>> ReadFeedState(engine::PointReader& reader, std::uint64_t table) {
  std::string row;
  SHEAF_ASSIGN(const bool found, reader.Get(FeedStateKey(table), row));
  if (!found) return std::nullopt;
  SHEAF_ASSIGN(FeedState state, DecodeFeedState(row));
  return state;
}

void PutFeedState(engine::Transaction& transaction, std::uint64_t table, const FeedState& state) {
  std::string row;
  AppendLittle(row, state.keep_seconds);
  AppendLittle(row, state.floor);
  AppendLittle(row, state.floor_cause);
  AppendLittle(row, state.history);
  for (const FeedState::Ancestor& ancestor : state.ancestors) AppendLittle(row, ancestor);
  if (state.last_break != 0) {
    AppendLittle(row, state.last_break);
    AppendLittle(row, state.break_cause);
  }
  transaction.Put(FeedStateKey(table), row);
}

Status UpdateFeedState(engine::Session& session, std::uint64_t table,
                       absl::FunctionRef<void(std::optional<FeedState>&)> change) {
  const std::string group = DirectoriesGroup(ContainerOf(table));
  return session.Transact({{group}}, [&](engine::Transaction& transaction) -> Status {
    SHEAF_ASSIGN(const std::optional<FeedState> stored, ReadFeedState(transaction, table));
    if (!stored) return {};
    std::optional<FeedState> state = stored;
    change(state);
    if (state == stored) return {};
    if (state) {
      PutFeedState(transaction, table, *state);
    } else {
      transaction.Delete(FeedStateKey(table));
    }
    return {};
  });
}

Status AbandonFeed(engine::Session& session, std::uint64_t table) {
  SHEAF_ASSIGN(const std::optional<FeedState> stored, ReadFeedState(session, table));
  if (!stored) return {};
  return UpdateFeedState(session, table, [](std::optional<FeedState>& state) {
    state->keep_seconds = 0;
    state->floor = kEndOfStamps;
    state->floor_cause = FeedState::FloorCause::kTurnedOn;
  });
}

Status ForkFeeds(engine::Session& session, Nanos settled) {
  const auto fork = [&](std::optional<FeedState>& state) {
    std::vector<FeedState::Ancestor>& ancestors = state->ancestors;
    if (ancestors.size() >= kFeedAncestors) ancestors.erase(ancestors.begin());
    ancestors.push_back({state->history, std::max(settled, state->floor)});
    state->history = RandomNumber();
  };
  SHEAF_ASSIGN(const auto snapshot, session.Snapshot());
  return snapshot->ForEach(FeedStateRows(),
                           [&](std::string_view key, std::string_view row) -> Result<bool> {
                             // A damaged row is restored as it was, for `sheaf check` to report.
                             if (DecodeFeedState(row))
                               SHEAF_TRY(UpdateFeedState(session, TableOfFeedState(key), fork));
                             return true;
                           });
}

}  // namespace sheaf::store
