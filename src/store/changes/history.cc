#include "store/changes/history.h"

#include <absl/time/time.h>

#include <algorithm>

#include "base/text.h"

namespace sheaf::store {
namespace {

std::string DescribeMoment(Nanos time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromUnixNanos(time), absl::UTCTimeZone());
}

std::string_view DescribeBreak(FeedState::Break cause) {
  switch (cause) {
    case FeedState::Break::kDefinition: return "its definition changed";
    case FeedState::Break::kOldImages: return "its feed began to keep old images only";
    case FeedState::Break::kPartition: return "a partition was dropped, replaced or renamed";
    case FeedState::Break::kReplacement: break;
  }
  return "it replaced another table, which UndropTable may bring back,";
}

}  // namespace

Status NoteBreak(engine::Transaction& transaction, const TableDef& table, FeedState::Break cause) {
  if (!table.feed) return {};
  const Result<std::optional<FeedState>> stored = ReadFeedState(transaction, table.feed->table);
  // A damaged state gives no past, and must not stop the change.
  if (!stored && stored.error().code != Code::kStorage) return Fail(stored.error());
  std::optional<FeedState> state = stored.value_or(std::nullopt);
  if (!state) return {};
  SHEAF_ASSIGN(state->last_break, transaction.Stamp());
  state->break_cause = cause;
  PutFeedState(transaction, table.feed->table, *state);
  return {};
}

bool HaveSameRules(const TableDef& before, const TableDef& after) {
  const KeyRule& old = before.key_rule();
  const KeyRule& keys = after.key_rule();
  // A named table stores its spelling with the first row that needs one.
  return old.layout == keys.layout &&
         (old.spelling == keys.spelling || old.spelling == Spelling::kUnset) &&
         before.time_to_live == after.time_to_live &&
         before.expiry_attribute() == after.expiry_attribute() &&
         std::ranges::equal(before.all_indexes(), after.all_indexes(), {}, &IndexDef::id,
                            &IndexDef::id);
}

Status NoteRedefinition(engine::Transaction& transaction, const TableDef& before,
                        const TableDef& after) {
  if (!before.feed || !after.feed) return {};
  if (!before.feed->keeps_old() && after.feed->keeps_old()) {
    return NoteBreak(transaction, after, FeedState::Break::kOldImages);
  }
  if (HaveSameRules(before, after)) return {};
  return NoteBreak(transaction, after, FeedState::Break::kDefinition);
}

Failure CannotRewind(PathView table, Nanos at, std::string_view cause, Nanos when) {
  return Invalid("{} cannot be copied as it was at {}, because {} at {}; choose a later time",
                 Quote(table.text()), DescribeMoment(at), cause, DescribeMoment(when));
}

Status CheckCanRewind(engine::PointReader& reader, const Table& table, Nanos at, Nanos now) {
  if (at > now) {
    return Invalid("{} lies in the future, since the server's time is {}; choose a past time",
                   DescribeMoment(at), DescribeMoment(now));
  }
  const std::optional<FeedDef>& feed = table.definition.feed;
  if (!feed || !feed->keeps_old()) {
    return Invalid(
        "{} has no change feed that keeps old images, so its past is unknown. To have it from now "
        "on, set Changes to old or both",
        Quote(table.path.text()));
  }
  SHEAF_ASSIGN(const std::optional<FeedState> state, ReadFeedState(reader, feed->table));
  if (!state) return Fail(Code::kStorage, "the state of a change feed is missing");
  // The latest obstacle is named, so that any later time will do.
  const Nanos latest = std::max({state->last_break, state->floor, feed->began});
  if (at >= latest) return {};
  std::string_view cause = "its change feed was turned on only";
  if (latest == state->last_break) {
    cause = DescribeBreak(state->break_cause);
  } else if (latest != feed->began) {
    cause = "its change feed has been trimmed, and now starts";
  }
  return CannotRewind(table.path, at, cause, latest);
}

}  // namespace sheaf::store
