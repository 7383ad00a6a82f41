#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"
#include "model/value.h"

// Values as JSON without type tags: 12, 19.99, "text", null, [1, "a"], {"city": "Oslo"}.
namespace sheaf {

// A mark is an object with one member that gives a type which JSON lacks.
enum class Marks : std::uint8_t {
  // A blob is a string of base64, a timestamp one of RFC 3339, and a double that is not finite
  // "nan", "inf" or "-inf". Sets and arrays are JSON arrays, and a decimal is an exact literal.
  // In reading, every JSON array is a list, and every object a map.
  kNone,
  // The same, but for {"$blob": "AQI="}, {"$time": "2025-01-02T03:04:05Z"}, {"$double": "nan"}, and
  // {"$map": {...}} around a map that looks like a mark. Reading takes every mark, and makes an
  // attribute that is a JSON array of nothing but ints and doubles an array, not a list.
  kScalars,
  // Every value reads back as it was: also {"$decimal": "19.99"}, {"$set": [...]},
  // {"$floats": [...]}, and {"$list": [...]} where a list would read back as an array.
  kAll,
};

void AppendPlainJson(std::string& out, const Value& value, Marks marks);
// An item: a JSON object whose members are attributes, in the given order.
void AppendPlainObject(std::string& out, std::span<const Attribute> attributes, Marks marks);

// Numbers are read as ParseExactNumber reads them. The result refers to `blobs` alone.
//
// The outer `envelope` levels of the text hold attributes, and are none themselves: 1 for an item.
// They become plain maps and lists, and do not count against the limit on nesting.
Result<Value> ParsePlainJson(std::string_view text, Marks marks, BlobStore& blobs,
                             std::size_t envelope = 0);

// RFC 3339, with a year of any length. Parsing fails for what a timestamp cannot hold.
std::string PlainTimeText(Timestamp time);
Result<Value> ParsePlainTime(std::string_view text);

}  // namespace sheaf
