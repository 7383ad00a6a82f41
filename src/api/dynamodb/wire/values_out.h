#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "model/attributes.h"

// Encoding stored values as DynamoDB's typed JSON.
namespace sheaf::dynamodb {

void AppendValue(std::string& out, const Value& value);

// Each appends a JSON object of a record's attributes, and returns their size as SizeOf gives it.
std::size_t AppendItem(std::string& out, const AttributesView& item);
std::size_t AppendItem(std::string& out, std::span<const Attribute> item);

// The replies that hold items are appended piece by piece. Each of these two starts the next part
// of the object or array that is open at the end of `out`, and returns `out`. `name` needs no
// escape.
inline std::string& AddMember(std::string& out, std::string_view name) {
  return out.append(out.back() == '{' ? "\"" : ",\"").append(name).append("\":");
}
inline std::string& AddElement(std::string& out) { return out.back() == '[' ? out : out += ','; }
// As AddMember, for any name.
std::string& AddEntry(std::string& out, std::string_view name);

}  // namespace sheaf::dynamodb
