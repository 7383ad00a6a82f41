#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "store/keys/keys.h"

// Where the rows of change feeds lie; docs/internals/storage-format.md gives the bytes.
//
//   space | table id | slice | period '.' | stamp | part
//
// A period is some minutes of stamps, so that no group grows without end.
namespace sheaf::store {

// A feed has the slices of items, and this one. A cluster keeps each change in its item's slice,
// and so on its shard. One process needs no spreading, and has less to merge with all in one.
inline constexpr std::uint8_t kCommonSlice = kSlices;
// The long images of the changes in a slice lie this many slices higher.
inline constexpr std::uint8_t kImageSlices = 128;

// Above every stamp.
inline constexpr Nanos kEndOfStamps = INT64_MAX - 1;

struct ChangeKey {
  std::uint64_t table = 0;
  std::uint8_t slice = 0;
  Nanos stamp = 0;

  // Nullopt unless it is the key of a change, or of a part of its images.
  static std::optional<ChangeKey> Parse(std::string_view key);

  // Replaces `out`.
  void Write(std::string& out) const;
  std::string bytes() const;
  std::string PartKey(std::size_t part) const;
};

// The rows of one slice whose stamps lie above `after`, up to and including `last`.
engine::KeyRange ChangesBetween(std::uint64_t table, std::uint8_t slice, Nanos after, Nanos last);
// All rows of the slices from `first` until before `end`.
engine::KeyRange ChangesInSlices(std::uint64_t table, std::uint8_t first, std::uint8_t end);

// The rows that hold the state of each feed, under the id that no table has.
engine::KeyRange FeedStateRows();
std::string FeedStateKey(std::uint64_t table);
// 0 if the key is malformed.
std::uint64_t TableOfFeedState(std::string_view key);

}  // namespace sheaf::store
