#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "table/schema/schema.h"

// How values are written in the names of items and partitions.
namespace sheaf::table {

// Writers agree on strings, integers and booleans, and differ on doubles and timestamps.
enum class Spelling : std::uint8_t {
  kFrames,  // 0.333333 and 2024-05-06 07:08:09.5 +0000 UTC
  kPython,  // 0.3333333333333333 and 2024-05-06 07:08:09.500000: storey, MLRun and Spark.
};

// One part of an item's name. `value` is not a blob.
void AppendKeyText(std::string& out, const Value& value, Spelling spelling);

// What follows "attribute=" in a partition's name. Nullopt is a null; no value is a blob.
void AppendPartitionText(std::string& out, const std::optional<Value>& value);

// Reads either of those as a `type`, or gives nullopt. A string refers to `text`.
std::optional<Value> ParseSpelled(std::string_view text, FieldType type);

// The suffix, from 0 to buckets - 1, of the items whose sorting key is spelled `sorting_text`.
std::uint32_t BucketOf(std::string_view sorting_text, std::uint32_t buckets);
// The same before its division by the number of buckets.
std::uint64_t BucketHash(std::string_view sorting_text);

// What an item's name says its keys are, for one that lacks the attributes. Strings refer to
// `name`.
struct KeyValues {
  std::optional<Value> key;
  std::optional<Value> sorting_key;
};
KeyValues KeysInName(std::string_view name, const Schema& schema);

}  // namespace sheaf::table
