#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/attributes.h"
#include "model/value_json.h"

// Values as the command line spells them, which is JSON without type tags: 12, 2.0, true, "text",
// [1, 2]. What JSON lacks is {"$blob": "<base64>"}, {"$time": "<RFC 3339>"} and {"$double": "nan"}.
// Every value reads back as it was written.
namespace sheaf::client {

// RFC 3339, with a year of any length. Fails for what a timestamp cannot hold.
Result<Value> ParsePlainTime(std::string_view text);

// A string refers to the JSON document; a blob or an array to `blobs`. A document no longer knows
// the digits that its doubles lost, so give what a user wrote to CheckNumbersAreExact first.
Result<Value> ParsePlainValue(Json json, BlobStore& blobs);

// Turns {"n": 12} into the text {"n":{"N":"12"}}, for Item or ExpressionValues.
Result<std::string> TypedObjectFromPlain(Json object);

// Reads a reply's item, {"n": {"N": "12"}}. The result refers to the document and to `blobs`.
Result<std::vector<Attribute>> ParseTypedItem(Json item, BlobStore& blobs);

void AppendPlainValue(std::string& out, const Value& value);
void AppendPlainObject(std::string& out, std::span<const Attribute> attributes);

// For people, and not to be read back: no quotes, and of a blob only its size.
void AppendDisplayText(std::string& out, const Value& value);

}  // namespace sheaf::client
