#pragma once

#include <cstdint>
#include <optional>

#include "store/catalog/directory.h"
#include "store/store.h"

// Turning feeds on and off.
namespace sheaf::store {

// What is to change of a table's feed. A part that is absent stays as it is.
struct FeedUpdate {
  bool turns_off = false;
  std::optional<FeedSetting::Images> images;
  std::optional<std::int64_t> keep_seconds;

  bool empty() const { return !turns_off && !images && !keep_seconds; }
};

// Refuses what UpdateFeed would: a partition, and a time to keep for a feed that is off.
Status CheckFeedUpdate(Session& session, PathView path, const FeedUpdate& update);
// Creates a missing table. Cursors last unless the feed is turned off.
Status UpdateFeed(Session& session, PathView path, const FeedUpdate& update);

// Gives a directory this feed, or none. The caller holds the group of the container's directories
// and saves the entry. It has closed the gate, unless the directory is new.
Status ApplyFeed(engine::Transaction& transaction, Directory& directory,
                 std::optional<FeedSetting> setting);
// As ApplyFeed without a setting, but the changes stay readable for a while: see feed_periods.h.
Status CloseFeed(engine::Transaction& transaction, Directory& directory);

}  // namespace sheaf::store
