#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/engine.h"

namespace sheaf::store {

// What changes of a feed without closing the gate. Its row exists from when the feed is turned on
// until it is off and all its changes are gone. Only the holder of the group of its container's
// directories writes it.
struct FeedState {
  // Why the floor lies where it does. The numbers are stored. With kClosed, the changes below it
  // belong to closed periods.
  enum class FloorCause : std::uint8_t { kTurnedOn, kTrimmed, kLargePartition, kClosed };

  // What happened to the table that its changes do not show: see history.h. The numbers are stored.
  enum class Break : std::uint8_t { kDefinition, kOldImages, kPartition, kReplacement };

  // A history that this one shares up to a stamp: that of the store whose backup was restored.
  struct Ancestor {
    std::uint64_t history = 0;
    Nanos shared_until = 0;

    bool operator==(const Ancestor&) const = default;
  };

  std::int64_t keep_seconds = 0;  // 0 once the feed is off.
  Nanos floor = 0;
  FloorCause floor_cause = FloorCause::kTurnedOn;
  // A random number that cursors hold. It is new each time the feed is turned on or restored.
  std::uint64_t history = 0;
  std::vector<Ancestor> ancestors;  // The oldest first.
  Nanos last_break = 0;
  Break break_cause = Break::kDefinition;

  bool operator==(const FeedState&) const = default;
};

// kStorage if it is damaged.
Result<FeedState> DecodeFeedState(std::string_view row);
Result<std::optional<FeedState>> ReadFeedState(engine::PointReader& reader, std::uint64_t table);
void PutFeedState(engine::Transaction& transaction, std::uint64_t table, const FeedState& state);

// Lets `change` alter a feed's state, if it has one, in a transaction of its own. Resetting the
// state deletes it.
Status UpdateFeedState(engine::Session& session, std::uint64_t table,
                       absl::FunctionRef<void(std::optional<FeedState>&)> change);

// Leaves the feed of a dropped table, if it has one, for the trimming job to free.
Status AbandonFeed(engine::Session& session, std::uint64_t table);

// For a store that was restored, and is not in use yet: gives each feed a new history, which has
// the old one's changes up to `settled`.
Status ForkFeeds(engine::Session& session, Nanos settled);

}  // namespace sheaf::store
