#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/item.h"
#include "store/keys/keys.h"

namespace sheaf::store {

// How a table's names become keys. The number is stored in its directory's entry.
enum class KeyLayout : std::uint8_t {
  kNamed = 1,  // V3IO's: see names.h.
};

// Turns one table's names into keys, groups and ranges, and its keys back into names. Get it from a
// resolved table, since the rule is part of the table's definition.
class KeyCodec {
 public:
  KeyCodec(std::uint64_t table, KeyLayout /*layout*/) : table_(table) {}

  std::uint64_t table() const { return table_; }

  // These take an item's name, and reuse the memory of what they set.
  void SetKey(std::string_view name, ItemKey& key) const;
  void SetGroup(std::string_view name, std::string& group) const;
  // Sets the item's name and its two keys, which refer to `name`.
  void SetName(std::string_view name, ItemView& item) const;
  // The same from an item's stored key. They refer to that, or to `buffer`.
  void DecodeName(std::string_view key, std::string& buffer, ItemView& item) const;

  std::string_view ShardingKeyOf(std::string_view name) const {
    return SplitName(name).sharding_key;
  }
  // Whether a whole row group can have this key.
  bool IsShardingKey(std::string_view text) const { return ShardingKeyOf(text) == text; }

  Position PositionOf(std::string_view name) const;
  // The position just before the group of `name`.
  Position StartOfGroup(std::string_view name) const;
  // The name that one suffix of the group stands for, if it is an item's with a sorting key.
  std::optional<std::string> NameAt(std::string_view sharding_key, std::string_view suffix) const;

  // The lowest suffix with this sorting key, where a bare name has the empty one; the lowest above
  // that key; and the lowest above all that start with it.
  std::string SuffixFrom(std::string_view sorting_key) const;
  std::string SuffixAfter(std::string_view sorting_key) const;
  std::string SuffixAfterPrefix(std::string_view prefix) const;
  // The suffixes of the item called `key` and of those that continue it, within bounds on what
  // follows it. An empty bound is none. The ranges are in no order, and may be empty.
  std::vector<engine::KeyRange> SuffixesBelow(std::string_view key, std::string_view start,
                                              std::string_view end) const;

 private:
  std::uint64_t table_;
};

}  // namespace sheaf::store
