#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/json.h"
#include "model/attributes.h"
#include "model/plain_json.h"
#include "model/value_json.h"

// Between the web API's typed values and what the command line reads and prints.
namespace sheaf::client {

// The members of the map that ParsePlainJson makes of {"n": 12}. They refer to it.
Result<std::vector<Attribute>> AttributesOfPlain(const Value& object);

// The text {"n":{"N":"12"}}, for Item or ExpressionValues.
std::string TypedObject(std::span<const Attribute> attributes);

// Reads a reply's item, {"n": {"N": "12"}}. The result refers to the document and to `blobs`.
Result<std::vector<Attribute>> ParseTypedItem(Json item, BlobStore& blobs);

// For people, and not to be read back: no quotes, and of a blob only its size.
void AppendDisplayText(std::string& out, const Value& value);

}  // namespace sheaf::client
