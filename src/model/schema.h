#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "model/value.h"

// A table's columns and keys, as its `.#schema` file gives them; docs/reference/columns.md has
// the format.
namespace sheaf {

// A field of a type that Sheaf does not know is kNull: it reads as null in every row.
enum class FieldType : std::uint8_t {
  kLong,
  kDouble,
  kString,
  kBoolean,
  kTimestamp,
  kDecimal,
  kDate,  // Its values are strings of the form YYYY-MM-DD.
  kBinary,
  kLongArray,    // Its values are V3IO's array blobs.
  kDoubleArray,  // So are these.
  kFloatArray,
  kJson,  // Its values have any type.
  kNull,
};

// As the web API writes it, such as "long" or "float[]".
std::string_view NameOf(FieldType type);
std::optional<FieldType> FindFieldType(std::string_view name);
// For a field whose `unknown_type` a request may not have. The error lists the types.
Failure UnknownFieldType(std::string_view field, std::string_view type);

inline bool IsNumber(FieldType type) {
  return type == FieldType::kLong || type == FieldType::kDouble || type == FieldType::kDecimal;
}
inline bool IsArray(FieldType type) {
  return type == FieldType::kLongArray || type == FieldType::kDoubleArray ||
         type == FieldType::kFloatArray;
}

// kBinary for any blob, also one that is an array, and kNull for a null.
FieldType FieldTypeOf(Value::Type type);

// The most that SQL's decimals have.
inline constexpr int kLargestScale = 38;

struct Field {
  std::string name;
  FieldType type = FieldType::kNull;
  bool nullable = true;
  // Only for a decimal: how many digits after the point its values need, if that is known.
  std::optional<int> scale;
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

// These read both of the forms below.
Result<std::vector<Field>> ParseFields(Json json);
Result<Schema> ParseSchema(Json json);

// The web API's form, in which `type` is the field's own.
void AppendSchema(std::string& out, const Schema& schema);
// The file's form, in which `type` is one that V3IO's readers know, and `sheafType` refines it.
void AppendSchemaFile(std::string& out, const Schema& schema);

// `stored` with the new columns of `incoming` appended; incoming kNull fields are left out. A
// column keeps its type if values of the incoming type can fit it, which ConvertCell then checks
// for each. Longs widen to doubles or decimals, and a scale grows. Any other change of type, any
// change of a key's type, or a change of keys once there are fields, is kInvalidArgument, in the
// words that Frames' clients look for.
Result<Schema> Merged(Schema stored, const Schema& incoming);

}  // namespace sheaf
