#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "model/schema.h"
#include "model/value.h"

// Frames has five types, so the values of the others travel as text that reads back the same.
namespace sheaf::frames {

inline bool TravelsAsText(FieldType type) {
  return type > FieldType::kTimestamp && type != FieldType::kNull;
}

// Each takes a type that travels as text. `value` has that type.
void AppendCellText(std::string& out, const Value& value, FieldType type);
// The result refers to `text` or `blobs`. It is yet to be converted to the type.
Result<Value> ParseCellText(std::string_view text, FieldType type, BlobStore& blobs);

// pandas holds a date as a time at midnight.
Result<Value> DateOfMidnight(Timestamp time, BlobStore& blobs);

}  // namespace sheaf::frames
