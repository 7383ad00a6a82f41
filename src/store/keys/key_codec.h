#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/item.h"
#include "store/keys/declared_keys.h"
#include "store/keys/key_rule.h"
#include "store/keys/keys.h"

namespace sheaf::store {

// How a caller names an item. It refers to what the caller keeps alive.
struct ItemRef {
  ItemRef() = default;
  // A name of up to limits::kNameBytes must be valid. A longer one is checked by the codec.
  ItemRef(std::string_view text) : name(text) {}
  ItemRef(const std::string& text) : name(text) {}
  // The key, and the sorting key if the table has one, in any form that AsKeyType takes.
  explicit ItemRef(std::span<const Value> values) : keys(values) {}
  static ItemRef OfRow(std::string_view text) {
    ItemRef item(text);
    item.is_row = true;
    return item;
  }

  std::string_view name;
  std::span<const Value> keys;
  // Whether the caller expects a row, and not a file. It is then told if the row is missing only
  // because the table keeps it in a partition.
  bool is_row = false;
};

// What a table makes of an ItemRef. It refers to what that does, and reuses its memory.
struct ItemName {
  std::string_view text;
  std::size_t key_bytes = 0;  // How much of it names the row group.
  // Whether `values` are set, as they are for a list of keys, and for all of a declared table's
  // names but its files'.
  bool has_keys = false;
  KeyValues values;
  std::string buffer;

  // Sets the item's name and its two halves.
  void ShowIn(ItemView& item) const;
};

// What KeyCodec::DecodeName keeps from one row to the next, in one table.
struct NameBuffer {
  std::string text;
  std::string label;  // That of the group whose name starts `text`.
  std::size_t key_bytes = 0;
  std::string storage;
};

// Turns one table's names and keys into stored keys, and back. Get it from a resolved table, which
// must outlive it, since the rule is part of the table's definition.
class KeyCodec {
 public:
  KeyCodec(std::uint64_t table, const KeyRule& rule) : table_(table), rule_(&rule) {}

  std::uint64_t table() const { return table_; }
  const KeyRule& rule() const { return *rule_; }

  // kInvalidArgument if no item of the table can be named so. It reuses the memory of what it sets.
  Status Locate(const ItemRef& item, ItemKey& key, ItemName& name) const;
  // The same for a valid name, which cannot fail.
  ItemKey KeyOf(std::string_view name) const;
  Position PositionOf(std::string_view name) const { return Position::OfRow(KeyOf(name).bytes()); }

  // Sets the item's name and its two halves from its stored key. They refer to that, or to
  // `buffer`. A damaged key gives a name that leads to another key.
  void DecodeName(std::string_view key, NameBuffer& buffer, ItemView& item) const;
  std::string NameOfKey(std::string_view key) const;

  // The label of the row group that holds the items of a ShardingKey.
  Result<std::string> LabelOfShardingKey(const Value& key) const;
  // The way back: how the names in a row group start.
  std::string ShardingKeyOfLabel(std::string_view label) const;
  // How a named table's names spell a ShardingKey. Text stands for itself.
  Result<std::string> SpellShardingKey(const Value& key) const;

 private:
  Result<std::string> SpellKey(const KeyColumn& column, const Value& value) const;
  Status NameByKeys(std::span<const Value> keys, ItemName& name) const;
  Status LocateDeclared(const ItemRef& item, ItemKey& key, ItemName& name) const;
  void DecodeDeclaredName(std::string_view order_key, NameBuffer& buffer, ItemView& item) const;

  std::uint64_t table_;
  const KeyRule* rule_;
};

// Appends a named table's name for these texts of its keys. `sorting_key` may be empty.
void AppendJoinedName(std::string& out, std::string_view key, std::string_view sorting_key,
                      std::uint32_t buckets);

// Orders writes as the table stores their items, and those of one item by index. The engine inserts
// neighbouring keys far faster than scattered ones, and they share locks.
void SortByKey(const KeyCodec& codec, std::span<std::size_t> indexes,
               absl::FunctionRef<ItemRef(std::size_t)> item_at);

}  // namespace sheaf::store
