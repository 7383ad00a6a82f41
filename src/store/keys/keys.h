#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "store/keys/names.h"

// Where rows lie; docs/internals/storage-format.md gives the bytes. An item's key is
//
//   space | table id | slice |    label     '.' | kind | sorting key
//   '------------------ group -----------------' '----- suffix ----'
//   '---- table ----' '----------------- position -----------------'
//                             '------------- order key ------------'
//
// "Group" always means the bytes that the engine locks. Users know it by its sharding key,
// which is the label itself in a named table, and is encoded in the label in a declared one.
namespace sheaf::store {

enum class Space : char {
  kMeta = 1,
  kItems,
  kBlocks,
  kExtents,
  kInodes,
  kUploads,
  kGarbage,
  kIdempotency,
  kRewound,
  // On a cluster, a space with the low four bits of kItems lies with the items of its id and slice.
  kIndexes = 0x12,
  kChanges = 0x22,
  kRecords = 0x32,
};

inline constexpr std::size_t kTableBytes = 9;
inline constexpr std::uint32_t kSlices = 64;

// The space byte and the id.
std::string Prefix(Space space, std::uint64_t id);
inline engine::KeyRange RangeOf(Space space, std::uint64_t id) {
  return engine::KeyRange::Prefixed(Prefix(space, id));
}
inline engine::KeyRange RangeOf(Space space) {
  return engine::KeyRange::Prefixed(std::string(1, static_cast<char>(space)));
}
std::uint64_t IdOf(std::string_view key);

// A group is named by a `label` in every space. Its slice is 0, or else a hash of the label.
void SetGroup(std::string& out, Space space, std::uint64_t id, std::string_view label);
std::string Group(Space space, std::uint64_t id, std::string_view label = {});
void SetSlicedGroup(std::string& out, Space space, std::uint64_t id, std::string_view label);
char SliceOf(std::string_view label);
// Of a key that has a group.
std::string_view LabelOf(std::string_view key);

inline bool IsInItsSlice(std::string_view key) { return key[kTableBytes] == SliceOf(LabelOf(key)); }

// 0 for a damaged key that has no suffix.
inline char KindOf(std::string_view key) {
  const std::size_t group_size = engine::GroupOf(key).size();
  return group_size < key.size() ? key[group_size] : '\0';
}
inline bool IsItemKey(std::string_view key) {
  const char kind = KindOf(key);
  return kind == kBare || kind == kSorted;
}
// The suffixes of a group's items, and not of its private rows.
inline const engine::KeyRange kItemSuffixes = {{kBare}, {kContinuation}};

// The lowest key above all of `group`.
inline std::string AfterGroup(std::string_view group) {
  std::string key(group);
  ++key.back();
  return key;
}

// The lowest key above `key`.
inline std::string After(std::string_view key) { return std::string(key) + '\0'; }

// The key of a record: an item's, or an idempotency record's. Empty until it is set.
class ItemKey {
 public:
  ItemKey() = default;
  // For the key of a row that was read from the store, or built on such a row's group.
  static ItemKey OfRow(std::string_view key) { return ItemKey(key); }

  std::string_view bytes() const { return bytes_; }
  std::string_view group() const { return engine::GroupOf(bytes_); }
  std::string_view suffix() const { return bytes().substr(group().size()); }
  std::uint64_t table() const { return IdOf(bytes_); }
  bool empty() const { return bytes_.empty(); }
  // For a key that was made while its table was missing.
  void SetTable(std::uint64_t table) {
    bytes_.replace(0, kTableBytes, Prefix(Space::kItems, table));
  }

  // The key of a later part of a long record, and the way back from that.
  std::string PartKey(std::size_t part) const;
  static ItemKey OfPart(std::string_view part_key);

 private:
  friend class KeyCodec;
  explicit ItemKey(std::string_view bytes) : bytes_(bytes) {}

  std::string bytes_;
};

// The part of a position's bytes that all rows of its group share. The slice's number may be a
// period's, so the search starts after it.
inline std::string_view GroupOfPosition(std::string_view bytes) {
  return bytes.substr(0, bytes.find(engine::kGroupEnd, 1) + 1);
}

// A place in the order of a table's rows, which means the same in every table of one layout.
class Position {
 public:
  Position() = default;
  static Position OfRow(std::string_view key) { return Position(key.substr(kTableBytes)); }
  static Position OfBytes(std::string_view bytes) { return Position(bytes); }
  // For bytes from a client. Nullopt unless they name a group.
  static std::optional<Position> Parse(std::string_view bytes);
  // The position before every group of the slice.
  static Position StartOfSlice(std::uint32_t slice);
  // The position just before the group that has this label.
  static Position StartOfGroup(std::string_view label);

  std::string_view bytes() const { return bytes_; }
  std::string_view group() const { return GroupOfPosition(bytes_); }
  std::string_view suffix() const { return bytes().substr(group().size()); }
  std::string KeyIn(std::uint64_t table) const { return Prefix(Space::kItems, table) + bytes_; }

  auto operator<=>(const Position&) const = default;

 private:
  explicit Position(std::string_view bytes) : bytes_(bytes) {}

  std::string bytes_;
};

// The row that says which table and name an inode number belongs to. It is a group of its own.
std::string InodeKey(std::uint64_t container, std::uint32_t inode);
// The row that stands for an upload until a body takes its blocks.
inline std::string UploadKey(std::uint64_t upload) { return Group(Space::kUploads, upload); }

// A region boundary is a group's position. Empty text and empty bytes are a table's ends.
std::string BoundaryText(std::string_view position);
Result<std::string> ParseBoundary(std::string_view text);

}  // namespace sheaf::store
