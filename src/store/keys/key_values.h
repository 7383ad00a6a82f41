#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"
#include "model/schema.h"

// The values of keys and of partition columns, and their exact text in a declared table.
namespace sheaf::store {

struct KeyColumn {
  std::string name;  // Empty if the table has no such key.
  FieldType type = FieldType::kNull;

  bool exists() const { return !name.empty(); }
  bool operator==(const KeyColumn&) const = default;
};

// `value` as the column's type: a number by its value, and a string as plain text such as "10" or
// "2024-05-06T07:08:09Z". Nullopt if it is none, or only after rounding. The result refers to what
// `value` does.
std::optional<Value> AsKeyType(const Value& value, FieldType type);
// The same with an error that names the column.
Result<Value> AsValueOf(const KeyColumn& column, const Value& value);

// Text that AsKeyType reads back as `value`, which came from it. It may hold any byte.
void AppendPlainKey(std::string& out, const Value& value);
// For messages: that text, quoted unless it is a number, or else the value's type.
std::string DescribeKey(const Value& value);

// Appends `text` with %XX for each byte that no name can hold, for a '%' that would read as such an
// escape, and for each `separator` unless that is 0.
void AppendEscaped(std::string& out, std::string_view text, char separator = 0);
// The way back, which refers to `text` or `storage`.
std::string_view Unescaped(std::string_view text, std::string& storage);

}  // namespace sheaf::store
