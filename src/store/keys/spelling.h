#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/schema.h"

// How values are written in the names of items and partitions.
namespace sheaf::store {

// V3IO's writers agree on strings, integers and booleans, and differ on doubles and timestamps.
// The numbers are stored.
enum class Spelling : std::uint8_t {
  kUnset,      // No row has needed one yet.
  kFrames,     // 0.333333 and 2024-05-06 07:08:09.5 +0000 UTC
  kPython,     // 0.3333333333333333 and 2024-05-06 07:08:09.500000: storey, MLRun and Spark.
  kPythonUtc,  // The same with +00:00, as storey writes a time that has a zone.
  kMixed,      // The table held several when its definition was stored.
};

// "frames", "python", "python-utc" or "mixed", and nothing for kUnset.
std::string_view NameOf(Spelling spelling);
inline bool DependsOnSpelling(FieldType type) {
  return type == FieldType::kDouble || type == FieldType::kTimestamp;
}

// One part of a named table's name. `value` is not a blob, a null or a document.
void AppendKeyText(std::string& out, const Value& value, Spelling spelling);

// What follows "attribute=" in a named table's partition. Nullopt is a null.
void AppendPartitionText(std::string& out, const std::optional<Value>& value);

// Reads either of those as a `type`, or gives nullopt. A string refers to `text`.
std::optional<Value> ParseSpelled(std::string_view text, FieldType type);

// Whether one of V3IO's writers spells `value` as `text`.
bool IsSpelled(const Value& value, std::string_view text);

// The suffix, from 0 to buckets - 1, of the items whose sorting key is spelled `sorting_text`.
std::uint32_t BucketOf(std::string_view sorting_text, std::uint32_t buckets);
// The same before its division by the number of buckets.
std::uint64_t BucketHash(std::string_view sorting_text);

}  // namespace sheaf::store
