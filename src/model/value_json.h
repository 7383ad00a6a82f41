#pragma once

#include <forward_list>
#include <string>
#include <string_view>

#include "base/json.h"
#include "model/item.h"
#include "model/projection.h"

// Values as the web API spells them: {"N": "12"}, {"S": "text"} and so on.
namespace sheaf {

// Keeps decoded blobs alive for the Values that refer to them.
using BlobStore = std::forward_list<std::string>;

// A string refers to the JSON document, and a blob to `blobs`.
Result<Value> ParseTypedValue(Json json, BlobStore& blobs);

void AppendTypedValue(std::string& out, const Value& value);

// Appends the object {"name": {"N": "12"}, ...}.
void AppendTypedItem(std::string& out, const ItemView& item, const Projection& projection);

}  // namespace sheaf
