#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/item.h"
#include "store/keys/key_codec.h"

namespace sheaf::store {

// Whether an item is a row of its table, and not its schema or a file without attributes.
inline bool IsRow(const ItemView& item) {
  return (item.header.body.inode == 0 || item.attributes.size() != 0) && !IsSchemaFile(item.name);
}

// Keeps an item's key and partition attributes true to its name and directory. For one thread at a
// time. Each result refers to this object, and lasts until its next call.
class KeyAttributes {
 public:
  // For a reader: gives a row the attributes that its place gives, where that gives just one value,
  // and takes away those that its place contradicts.
  void Complete(const KeyRule& rule, ItemView& item);
  // The same for the partition attributes alone.
  void CompletePartitions(const KeyRule& rule, ItemView& item);
  // After Complete, for a named table with a sorting key: how much of the name is the key, with any
  // bucket's suffix. Nullopt if the name could be read in several ways, or in none.
  std::optional<std::size_t> key_bytes() const { return key_bytes_; }

  // What to do with an attribute that contradicts the row's place.
  enum class Conflict : std::uint8_t { kRefuse, kReplace };
  // For the writer of a row whose `name` has keys: returns `encoded` with its key and partition
  // attributes. It refuses to drop one that `kept` has, which may be null.
  Result<std::string_view> Conform(const KeyRule& rule, const ItemName& name,
                                   std::string_view encoded, const AttributesView* kept,
                                   Conflict conflict);

  // Frees the memory that one large item left behind.
  void Recycle();

 private:
  void CompleteSimpleKey(const KeyRule& rule, const ItemView& item);
  void CompleteCompoundKey(const KeyRule& rule, const ItemView& item);
  void Finish(const KeyRule& rule, ItemView& item);
  void HideStale(const KeyColumn& column, const ItemView& item);
  void CompletePartition(const PartitionValue& given, const ItemView& item);
  Result<std::string_view> Rewrite(const AttributesView& attributes);

  std::optional<std::size_t> key_bytes_;
  std::size_t key_hint_ = 0;
  std::size_t sorting_hint_ = 0;
  std::size_t partition_hint_ = 0;
  std::vector<Attribute> set_;
  std::vector<std::string_view> removed_;
  std::vector<Attribute> merged_;
  std::string encoded_;
};

}  // namespace sheaf::store
