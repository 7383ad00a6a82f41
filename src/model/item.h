#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "base/result.h"
#include "model/attributes.h"
#include "model/names.h"

// An item's record; docs/internals/storage-format.md gives the bytes.
namespace sheaf {

// Inode numbers are 32-bit, and each kind of thing draws from a range of its own.
inline constexpr std::uint32_t kFirstFileInode = 1u << 30;   // Directories lie below.
inline constexpr std::uint32_t kFirstPlainInode = 3u << 30;  // Derived, and not unique.

inline constexpr std::uint32_t kObjectMode = 0100664;

// The bytes of an object that was written as a file.
struct Body {
  std::uint32_t inode = 0;  // 0 for a plain item, which has no body.
  std::uint64_t size = 0;
  std::uint64_t id = 0;  // Names the rows that hold the bytes; 0 if they are inline.
  std::string_view inline_bytes;

  bool operator==(const Body&) const = default;
};

struct Permissions {
  std::uint32_t mode = kObjectMode;  // With the type: a regular file or a symbolic link.
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;

  bool operator==(const Permissions&) const = default;
};

// The times that a file system shows. Unlike the mtime, a user can set them.
struct FileTimes {
  Nanos modified = 0;
  Nanos accessed = 0;

  bool operator==(const FileTimes&) const = default;
};

// Which records a stream's shard keeps: those from `first` to `last`, which may be none.
struct ShardState {
  std::uint64_t first = 1;
  std::uint64_t last = 0;
  Nanos oldest = 0;  // None of them arrived earlier.
  Nanos newest = 0;  // When record `last` arrived.

  bool operator==(const ShardState&) const = default;
};

// All of a record but its attributes.
struct ItemHeader {
  Nanos mtime = 0;
  Nanos ctime = 0;
  Nanos expires = 0;  // 0 for never.
  // A write asked for this expiry, so the table's default does not shorten it.
  bool explicit_expiry = false;
  Body body;
  Permissions permissions;
  // Unset by each write of the body or the attributes.
  std::optional<FileTimes> set_times;
  std::optional<ShardState> shard;

  FileTimes Times() const { return set_times.value_or(FileTimes{mtime, mtime}); }
  bool ExpiredAt(Nanos now) const { return expires != 0 && expires <= now; }
  bool operator==(const ItemHeader&) const = default;
};

// A stored item. Refers to bytes that whoever produced it keeps alive.
struct ItemView {
  std::string_view name;
  // What the table's key rule makes of the name. A missing sorting key is empty.
  std::string_view sharding_key;
  std::string_view sorting_key;
  std::uint32_t directory_inode = 0;
  ItemHeader header;
  AttributesView attributes;

  // Nullopt for one that this item lacks.
  std::optional<Value> System(SystemAttribute attribute) const;
  // A system, hidden or user attribute.
  std::optional<Value> Find(std::string_view attribute) const;
};

std::uint32_t InodeOf(std::string_view name, const ItemHeader& header);

// Replaces `out` with a record. `attributes` come from EncodeAttributes.
void EncodeRecord(const ItemHeader& header, std::string_view attributes, std::string& out);

// Reads the header at the start of `record` and returns the bytes after it, so the first part of
// a long record is enough. kStorage if it is damaged or from a newer format.
Result<std::string_view> DecodeHeader(std::string_view record, ItemHeader& header);

// Fills the item's header and attributes.
Status DecodeRecord(std::string_view record, ItemView& item);

}  // namespace sheaf
