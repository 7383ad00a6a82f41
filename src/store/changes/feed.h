#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/result.h"

// A table's change feed: a row for each change of an item, in the table or its partitions, that is
// written in the item's own commit. The rows lie in the order of their stamps, and a reader's
// position is a stamp. The invariants:
//
// 1. A transaction announces the feed before it takes a change's stamp, and readers stop at the
//    engine's settled stamp. So nothing appears behind a position.
// 2. A row group's stamps rise from one commit to the next, which gives each group its order.
// 3. The feed holds every change above its *floor*. The floor is raised before any row goes, so a
//    reader that finds it above its position, in the snapshot that it reads, has missed something.
// 4. A feed is turned on or off, and a partition comes or goes, only while the gate is closed.
namespace sheaf::store {

// What a user chooses of a feed.
struct FeedSetting {
  // The numbers are stored.
  enum class Images : std::uint8_t { kKeys, kNew, kOld, kBoth };

  Images images = Images::kKeys;
  std::int64_t keep_seconds = 24 * 3600;

  bool keeps_new() const { return images == Images::kNew || images == Images::kBoth; }
  bool keeps_old() const { return images == Images::kOld || images == Images::kBoth; }
  bool operator==(const FeedSetting&) const = default;
};

// The feed that a directory's changes go to.
struct FeedDef : FeedSetting {
  std::uint64_t table = 0;  // The id of the directory whose feed it is.
  std::uint32_t depth = 0;  // How many levels of partitions below that this one lies.
  Nanos began = 0;          // When it was turned on.
};

// A time during which a feed was on. The changes of a closed one stay for kClosedFeedLife each,
// although they lie below the floor.
struct FeedPeriod {
  Nanos began = 0;  // No two of a table's began in one millisecond.
  Nanos floor = 0;  // Its changes lie above this stamp,
  Nanos ended = 0;  // and up to this one. Both are 0 while it is open.
  FeedSetting::Images images = FeedSetting::Images::kKeys;
};
// Null for none.
using ClosedFeeds = std::shared_ptr<const std::vector<FeedPeriod>>;

inline constexpr Nanos kClosedFeedLife = 24 * 3600 * kNanosPerSecond;

inline std::optional<FeedDef> FeedOfPartition(std::optional<FeedDef> of_parent) {
  if (of_parent) ++of_parent->depth;
  return of_parent;
}

// Its section of the entry of the directory `table`. kStorage if that is damaged.
std::string EncodeFeed(const FeedDef& feed);
Result<FeedDef> DecodeFeed(std::string_view bytes, std::uint64_t table);
// The same for the section of its closed periods.
std::string EncodeClosedFeeds(const std::vector<FeedPeriod>& periods);
Result<ClosedFeeds> DecodeClosedFeeds(std::string_view bytes);

}  // namespace sheaf::store
