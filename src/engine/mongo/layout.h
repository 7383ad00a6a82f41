#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "engine/mongo/bson.h"

// Rows as documents; docs/internals/storage-format.md describes them.
//
//   a row:    {_id: key as text,         s: place, g: group as text, v: value}
//   a guard:  {_id: '!' + group as text, s: place, g: group as text, t: last stamp}
//   a fence:  {_id: '#' + owner and number, s, g: a shard's anchor, owner, session, n: uses}
//
// The shard key is (s, g), which all documents of a group share, so no chunk can part them.
namespace sheaf::engine::mongo {

inline constexpr char kRows[] = "rows";
// Not sharded: the format version, and the servers that are running.
inline constexpr char kControl[] = "control";
inline constexpr int kPlaces = 64;
inline constexpr char kGuardMark = '!';
inline constexpr char kFenceMark = '#';

struct ShardKey {
  std::int64_t place = 0;
  std::string group;  // As text.

  auto operator<=>(const ShardKey&) const = default;
};
ShardKey ShardKeyOf(std::string_view key);

// BSON orders binary values by length first. This text sorts as the key does, above all guards
// and fences.
std::string TextOf(std::string_view key);
void SetKeyOfText(std::string& key, std::string_view text);

inline std::string GuardId(std::string_view group) { return kGuardMark + TextOf(group); }

// The id and the shard key of a document in the group of `key`.
Document Identity(std::string_view id, std::string_view key);
Document Identity(std::string_view id, const ShardKey& shard_key);

// Filters that reach only the shards that can hold a match.
Document FilterOfRange(const KeyRange& range, std::string_view id_prefix = {});
// `ids` are those of documents in `groups`.
Document FilterOfIds(std::span<const std::string> ids, std::span<const std::string_view> groups);

// The rows in any of `ranges`, on every shard.
Document FilterOfRanges(std::vector<KeyRange> ranges);

// {_id: 1} or {_id: -1}. Commands name this index, so that no plan walks a whole group instead.
const Document& ById(Direction direction = Direction::kForward);

}  // namespace sheaf::engine::mongo
