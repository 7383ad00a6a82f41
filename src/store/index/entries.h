#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "model/item.h"
#include "store/index/index_def.h"
#include "store/keys/index_keys.h"
#include "store/keys/key_attributes.h"

// The entry that an item has in an index. It is made of the attributes that readers see, less those
// that the directory gives, so a partition that is renamed keeps its entries.
namespace sheaf::store {

// The value that a directory gives all its rows in this column. Null if it gives none.
const PartitionValue* FixedValue(const KeyRule& rule, std::string_view column);

// Whether entries with attributes tell all that an item has of these.
bool Covers(const IndexDef& index, const KeyRule& rule, std::span<const std::string_view> names);

struct IndexEntry {
  std::string key;  // Empty if the item is not in the index.
  std::string row;
  // If no other live item may share the start of `key`, how long that is; else 0.
  std::size_t unique_bytes = 0;
  Nanos expires = 0;
};

// Makes the entries of one item after another. It reuses its memory, and that of each entry.
class EntryMaker {
 public:
  // `rule` is the resolved one of the item's directory. It refers to all three until the next call.
  Status Start(const KeyRule& rule, std::string_view item_key, std::string_view record);
  // The name of that item.
  std::string_view name() const { return item_.name; }

  // kInvalidArgument if the item's values are too long for the index's key. The entry is then none.
  Status Make(const IndexDef& index, IndexEntry& entry);

 private:
  enum class Parts : std::uint8_t { kAll, kSome };

  Result<Parts> AppendParts(const IndexDef& index, std::span<const std::string> columns,
                            std::size_t limit, std::string& out) const;
  Status AppendCovered(const IndexDef& index, std::string& row);

  const KeyRule* rule_ = nullptr;
  std::string_view item_key_;
  std::string_view record_;
  ItemView item_;
  NameBuffer name_;
  KeyAttributes keys_;
  std::string parts_;
  std::vector<Attribute> covered_;
  std::string encoded_;
};

// An entry that was read. It refers to its key and its row.
struct StoredEntry {
  // What it holds of its item. The numbers are stored.
  enum class Content : std::uint8_t { kNothing, kAttributes, kRecord };

  // kStorage if it is damaged.
  static Result<StoredEntry> Decode(std::string_view key, std::string_view row);

  bool ExpiredAt(Nanos now) const { return expires != 0 && expires <= now; }

  std::string_view position;  // That of its item.
  Nanos expires = 0;
  Content content = Content::kNothing;
  std::string_view bytes;
};

// Refuses a second live item with the values of `entry`, which has `unique_bytes`. The caller holds
// the entry's group. With `is_written`, the reader has the entry already, unless it was deleted.
Status CheckUnique(engine::Reader& reader, const IndexDef& index, const KeyRule& rule,
                   const IndexEntry& entry, bool is_written, Nanos now);

}  // namespace sheaf::store
