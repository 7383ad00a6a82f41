#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"

namespace sheaf::store {

// One of `total` readers that share a feed, each with the row groups that a scan's segment has.
struct FeedSegment {
  std::uint32_t index = 0;
  std::uint32_t total = 1;

  // A bit for each slice that it has.
  std::uint64_t Slices() const;
  bool operator==(const FeedSegment&) const = default;
};

// All that a reader needs to go on. It grants nothing: a request names its table by path, and the
// cursor is only compared with that.
struct FeedCursor {
  std::uint64_t table = 0;
  std::uint64_t history = 0;    // See FeedState.
  std::uint64_t path_hash = 0;  // Of the path at which it was given out.
  FeedSegment segment;
  Nanos position = 0;  // The reader has had its changes up to this stamp.
  // None of them lay above this one, so a restored store that goes this far has them all.
  Nanos last_change = 0;

  std::string Text() const;
  // kInvalidArgument unless `Text` gave it.
  static Result<FeedCursor> Parse(std::string_view text);
};

}  // namespace sheaf::store
