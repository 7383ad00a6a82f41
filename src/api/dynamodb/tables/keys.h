#pragma once

#include <absl/container/inlined_vector.h>

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "expr/dynamodb/values.h"
#include "store/catalog/table.h"

// The keys of a table and of its indexes, as DynamoDB has them. Names here are the stored ones, and
// everything refers to the table's definition.
namespace sheaf::dynamodb {

struct KeyAttribute {
  std::string_view name;
  // kNull where an index was made through another API, which declares no types.
  FieldType type = FieldType::kNull;
  bool is_partition_key = true;

  // Whether a request may give this value for it, apart from its size.
  bool Takes(const Value& value) const;
  // For a value that it takes: refuses an empty or a long one.
  Status CheckSize(const Value& value) const;
  // For such a value: what is stored, or compared with what is. A bound may lie between two keys.
  Result<Value> Stored(const Value& value) const;
  Result<Value> Bound(const Value& value) const;
  // Whether an item with this stored value is in the index.
  bool Admits(const Value& value) const;
};

// Nullopt for a type that no key of DynamoDB's has.
std::optional<DataType> DataTypeOf(FieldType type);
// The type of the column in which such keys are stored.
FieldType FieldTypeFor(DataType type);

// The key of a table or of one of its indexes, and what that holds of each item.
class KeySchema {
 public:
  // `index` may be null, for the table itself.
  explicit KeySchema(const store::TableDef& table, const store::IndexDef* index = nullptr);

  const store::IndexDef* index() const { return index_; }
  bool is_global() const { return index_ != nullptr && !index_->is_local(); }
  // The partition key's attributes, and then the sort key's.
  std::span<const KeyAttribute> attributes() const { return attributes_; }
  std::span<KeyAttribute> attributes() { return attributes_; }
  std::size_t partition_size() const { return is_global() ? index_->key.size() : 1; }
  // Null if it is not among them.
  const KeyAttribute* Find(std::string_view name) const;

  bool Holds(const AttributesView& item) const;
  bool ProjectsAll() const { return index_ == nullptr || index_->includes_all; }
  bool Projects(std::string_view name) const;
  // Whether it is a key of this index or of its table.
  bool Identifies(std::string_view name) const;

 private:
  const store::KeyRule* rule_;
  const store::IndexDef* index_;
  absl::InlinedVector<KeyAttribute, 2> attributes_;
};

// The stored keys of one item.
struct PrimaryKey {
  store::ItemRef ref() const { return store::ItemRef(std::span(values.data(), size)); }
  bool operator==(const PrimaryKey&) const = default;

  std::array<Value, 2> values;
  std::size_t size = 0;
};

// Refuses attributes, which are sorted, that lack a key of the table or have it in another type.
// Unless they are a whole item, they may hold nothing else.
Status MatchKey(const KeySchema& table, std::span<const Attribute> attributes, bool is_item);
// For attributes that match: also gives them their stored types.
Result<PrimaryKey> TakeKey(const KeySchema& table, std::span<Attribute> attributes);
// Both, for the member Key.
Result<PrimaryKey> KeyFrom(const KeySchema& table, std::span<Attribute> attributes);

// Refuses a value that an index cannot have for a key, unless the `old` item had it already. It
// gives the others their stored types.
Status FitToIndexes(const store::TableDef& table, std::span<Attribute> item,
                    const AttributesView& old);

Failure KeyMismatch();

}  // namespace sheaf::dynamodb
