#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "model/value.h"

// A table's columns and keys, as its `.#schema` file gives them; docs/reference/tables.md has the
// format.
namespace sheaf::table {

// A field of a type that Sheaf does not know is kNull: it reads as null in every row.
enum class FieldType : std::uint8_t { kLong, kDouble, kString, kBoolean, kTimestamp, kNull };

// "long", "double", "string", "boolean", "timestamp" or "null".
std::string_view NameOf(FieldType type);
// kNull for a blob, which no schema can describe.
FieldType FieldTypeOf(Value::Type type);

struct Field {
  std::string name;
  FieldType type = FieldType::kNull;
  bool nullable = true;
  // What another writer put in the file and a rewrite must keep.
  std::string unknown_type;
  std::string unknown_members;

  bool operator==(const Field&) const = default;
};

struct Schema {
  std::vector<Field> fields;  // In column order, with distinct names.
  std::string key;
  std::string sorting_key;    // Empty for a simple key.
  std::uint32_t buckets = 0;  // 0 unless names carry a bucket suffix.
  std::string unknown_members;

  // Null if there is none. Takes linear time.
  const Field* Find(std::string_view name) const;

  bool operator==(const Schema&) const = default;
};

Result<std::vector<Field>> ParseFields(Json json);
Result<Schema> ParseSchema(Json json);
void AppendSchema(std::string& out, const Schema& schema);

// `stored` with the new columns of `incoming` appended and its longs widened where doubles arrive.
// Incoming kNull fields are left out. Any other change of type, any change of a key's type, or a
// change of keys once there are fields, is kInvalidArgument, in the words that Frames' clients look
// for.
Result<Schema> Merged(Schema stored, const Schema& incoming);

}  // namespace sheaf::table
