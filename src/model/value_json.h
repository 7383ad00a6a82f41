#pragma once

#include <string>
#include <string_view>

#include "base/json.h"
#include "model/item.h"
#include "model/projection.h"

// Values as the web API spells them: {"N": "12"}, {"S": "text"} and so on.
namespace sheaf {

// A string refers to the JSON document, and any other value with bytes to `blobs`.
Result<Value> ParseTypedValue(Json json, BlobStore& blobs);

void AppendTypedValue(std::string& out, const Value& value);

// Appends the object {"name": {"N": "12"}, ...}, in the types that the projection allows.
void AppendTypedItem(std::string& out, const ItemView& item, const Projection& projection);

}  // namespace sheaf
