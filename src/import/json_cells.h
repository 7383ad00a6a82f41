#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "import/reading.h"
#include "import/rows.h"
#include "model/array.h"
#include "model/value.h"

// Cells that hold JSON: arrays, objects, and marks such as {"$blob": "AQI="}.
namespace sheaf::importing {

// Every bare array is a list, so no element changes its type.
Result<Value> ParseJsonCell(std::string_view text, BlobStore& blobs);

// The same with its kind. JSON that is no value is a document without one.
Reading ReadJsonCell(std::string_view text, BlobStore& blobs);

// The array or blob that an export to CSV would spell just so. Anything else is kText.
Reading ReadExportedCell(std::string_view text, BlobStore& blobs);

// The kind that ReadJsonCell gives to the value, which is a blob, floats or a document.
Reading::Kind KindOfNested(const Value& value);

// A list or an array as an array of `type`, unless that would change a digit. Floats are rounded.
std::optional<Value> AsArray(const Value& numbers, ElementType type, BlobStore& blobs);

// A bare array of nothing but numbers as floats, each rounded once.
std::optional<Value> ParseFloats(std::string_view text, BlobStore& blobs);

// Appends the text of a cell that reads back as `value`, and returns the cell's form.
Cell::Form AppendAsCell(std::string& out, const Value& value);

}  // namespace sheaf::importing
