#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/engine.h"

// Where rows lie; docs/storage-format.md gives the bytes. An item's key is
//
//   space | table id | slice | group '.' | kind | sorting key
//   '---- table ----' '------------- position --------------'
//                             '--------- order key ---------'
//                                         '----- suffix ----'
namespace sheaf::store {

enum class Space : char {
  kMeta = 1,
  kItems,
  kBlocks,
  kExtents,
  kInodes,
  kUploads,
  kGarbage,
  kIdempotency
};

// The first byte of a suffix. Those after kSorted are a group's private rows.
enum Kind : char { kBare = 1, kSorted, kContinuation, kIdempotency };

inline constexpr std::size_t kTableBytes = 9;
inline constexpr std::uint32_t kSlices = 64;

// The space byte and the id.
std::string Prefix(Space space, std::uint64_t id);
inline engine::KeyRange RangeOf(Space space, std::uint64_t id) {
  return engine::KeyRange::Prefixed(Prefix(space, id));
}
std::uint64_t IdOf(std::string_view key);

// For a space whose slice is 0, and whose group is a `label`.
void SetGroup(std::string& out, Space space, std::uint64_t id, std::string_view label);
std::string Group(Space space, std::uint64_t id, std::string_view label = {});

char SliceOf(std::string_view group);
std::string PositionOfGroup(std::string_view group);
void SetSlicedGroup(std::string& out, Space space, std::uint64_t id, std::string_view group);
inline void SetItemGroup(std::string& out, std::uint64_t table, std::string_view group) {
  SetSlicedGroup(out, Space::kItems, table, group);
}
void SetItemKey(std::string& out, std::uint64_t table, std::string_view name);

void AppendOrderKey(std::string& out, std::string_view name);
// The name, within `order_key` or else in `buffer`.
std::string_view NameOfOrderKey(std::string_view order_key, std::string& buffer);
// 0 for a damaged key that has no suffix.
inline char KindOf(std::string_view key) {
  const std::size_t group_size = engine::GroupOf(key).size();
  return group_size < key.size() ? key[group_size] : '\0';
}
inline bool IsItemKey(std::string_view key) {
  const char kind = KindOf(key);
  return kind == kBare || kind == kSorted;
}

// The lowest key above all of `group`, which ends in its period.
inline std::string AfterGroup(std::string_view group) {
  std::string key(group);
  ++key.back();
  return key;
}

// The lowest key above `key`.
inline std::string After(std::string_view key) { return std::string(key) + '\0'; }

// The row that says which table and name an inode number belongs to. It is a group of its own.
std::string InodeKey(std::uint64_t container, std::uint32_t inode);
// The row that stands for an upload until a body takes its blocks.
inline std::string UploadKey(std::uint64_t upload) { return Group(Space::kUploads, upload); }

// A region boundary is a group's position. Empty text and an empty position are a table's ends.
std::string BoundaryText(std::string_view position);
Result<std::string> ParseBoundary(std::string_view text);

}  // namespace sheaf::store
