#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/schema.h"
#include "model/value.h"

// Values as parts of a key, whose bytes sort as the values do. Each part shows where it ends, so
// tuples sort part by part. docs/internals/storage-format.md gives the bytes.
namespace sheaf {

// `value` is a string, a blob, a timestamp, or a number other than NaN. Numbers of all types share
// one encoding, in which a double counts as its shortest text.
void AppendKeyPart(std::string& out, const Value& value);

// The bytes that start the parts of all strings that start with `prefix`.
void AppendKeyPrefix(std::string& out, std::string_view prefix);

// Removes one part from the front of `bytes`. Nullopt if that is malformed, or holds no `type`.
// The result refers to those bytes or to `storage`.
std::optional<Value> TakeKeyPart(std::string_view& bytes, FieldType type, std::string& storage);

// A quick way to the text of a part that holds a positive long. It may use kNumberTextBytes of
// `out`. Returns the end of the text, or null for any other part.
char* WriteDigitsOfPart(char* out, std::string_view part);

}  // namespace sheaf
