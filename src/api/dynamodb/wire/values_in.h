#pragma once

#include <string_view>
#include <vector>

#include "api/dynamodb/wire/input.h"
#include "model/value.h"

// Decoding DynamoDB's typed JSON. The results refer to the request and to `blobs`.
namespace sheaf::dynamodb {

Result<Value> DecodeValue(Json json, BlobStore& blobs);

// A map of attributes, as a record would hold them.
std::vector<Attribute> DecodeAttributes(const Input& map, BlobStore& blobs);
// The same for a member, which is required.
std::vector<Attribute> DecodeAttributes(const Input& input, std::string_view name,
                                        BlobStore& blobs);

// The values of a list that may be absent.
std::vector<Value> DecodeValues(const Input& input, std::string_view name, Length length,
                                BlobStore& blobs);

}  // namespace sheaf::dynamodb
