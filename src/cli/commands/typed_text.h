#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.h"
#include "client/table_definition.h"
#include "model/schema.h"
#include "model/value.h"

// Text that a person typed, as the value of a column that has a type.
namespace sheaf::cli {

// Takes what the server reads as a key, what an import reads as a date or a time in only one way,
// and a mark that `get` prints, such as {"$blob": "AQI="}. Any other text for a binary column is
// its own bytes. The result refers to `text` and `blobs`.
Result<Value> ReadTypedText(std::string_view column, FieldType type, std::string_view text,
                            BlobStore& blobs);

// The same for the value of a key or a partition column. A number counts by its value.
Result<Value> AsValueOf(const client::TableDefinition::Column& column, const Value& value,
                        BlobStore& blobs);

// The JSON that gives the web API a table's key, at index 0, or its sorting key. It is plain text
// unless a declared table has that key.
Result<std::string> KeyJsonOf(const client::TableDefinition& definition, std::size_t index,
                              std::string_view text);

}  // namespace sheaf::cli
