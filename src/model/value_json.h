#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/json.h"
#include "model/item.h"
#include "model/projection.h"

// Values as the web API spells them: {"N": "12"}, {"S": "text"} and so on.
namespace sheaf {

// The types that a reader knows.
enum class TypeSet : std::uint8_t {
  // V3IO's five. A decimal is N, a null is left out, and a document or floats are plain JSON in S.
  kV3io,
  kAll,
};

// A string refers to the JSON document, and any other value with bytes to `blobs`.
Result<Value> ParseTypedValue(Json json, BlobStore& blobs);

void AppendTypedValue(std::string& out, const Value& value);

// Appends the object {"name": {"N": "12"}, ...}.
void AppendTypedItem(std::string& out, const ItemView& item, const Projection& projection,
                     TypeSet types = TypeSet::kAll);

}  // namespace sheaf
