#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "model/schema.h"
#include "store/keys/key_values.h"
#include "store/keys/spelling.h"

namespace sheaf::store {

// How a table's items are identified. The number is stored in its directory's entry.
enum class KeyLayout : std::uint8_t {
  kNamed = 1,     // By a name, as in V3IO: see names.h.
  kDeclared = 2,  // By typed keys: see declared_keys.h.
};

// Whether a table's partition columns are known. The numbers are stored.
enum class Partitioning : std::uint8_t {
  kUnset,
  kSet,
  kMixed,  // The table held rows under several lists when its definition was stored.
};

// What one "column=text" on a directory's path says of the items below it.
struct PartitionValue {
  KeyColumn column;
  std::string text;
  // False where a named table spells two values so: null and "null", or "x/y" and "x%2Fy".
  bool is_certain = true;
  std::optional<Value> value;  // Nullopt for a null. It refers to `text` or `storage`.
  std::string storage;
};

// The part of a table's definition that names its items and partitions. It is never changed once it
// is shared.
struct KeyRule {
  // These are stored in the directory's entry, except that a named table's keys and all its types
  // come from its schema.
  KeyLayout layout = KeyLayout::kNamed;
  KeyColumn key;
  KeyColumn sorting_key;
  Partitioning partitioning = Partitioning::kUnset;
  std::vector<KeyColumn> partition_by;  // Those below this directory, outermost first.
  Spelling spelling = Spelling::kUnset;

  // The rest is added when the table is resolved.
  std::uint32_t buckets = 0;
  // It has at least the names and types of the keys and the partition columns. Null if unknown.
  std::shared_ptr<const Schema> schema;
  std::vector<std::shared_ptr<const PartitionValue>> partition_values;

  bool is_declared() const { return layout == KeyLayout::kDeclared; }
  // Whether a stored record may lack, or contradict, an attribute that its place gives it.
  bool derives_attributes() const {
    return !partition_values.empty() || (!is_declared() && key.exists());
  }
  bool DerivesAttribute(std::string_view name) const;
  // Whether both give each item the same key in the store.
  bool NamesItemsAs(const KeyRule& other) const;
  // Whether `other` has these keys, by name and type. A date is a string.
  bool HasKeysOf(const Schema& other) const;
  // For a declared table: refuses a schema with other keys, or another type for a partition column.
  Status CheckDeclaredIn(const Schema& other) const;

  // Gives a named table the keys and types of its schema, which may be null.
  void AdoptSchema(std::shared_ptr<const Schema> adopted);
};

using SharedKeyRule = std::shared_ptr<const KeyRule>;

// That of a directory of which nothing is known.
const KeyRule& PlainKeyRule();

// Checks the columns of a declared table, and returns its rule. Dates become strings.
Result<KeyRule> DeclaredKeyRule(KeyColumn key, KeyColumn sorting_key,
                                std::vector<KeyColumn> partition_by);

// The rule of the subdirectory "column=text". kInvalidArgument if the parent is declared, and has
// no partition of that name.
Result<KeyRule> RuleOfPartition(const KeyRule& parent, std::string_view name);

// Appends "column=text". A declared table's `value` has the column's type; nullopt is a null.
void AppendPartitionName(std::string& out, KeyLayout layout, std::string_view column,
                         const std::optional<Value>& value);

// The stored part, which is empty for a plain rule. kStorage if it is damaged.
void AppendKeyRule(std::string& out, const KeyRule& rule);
Result<SharedKeyRule> DecodeKeyRule(std::string_view bytes);

}  // namespace sheaf::store
