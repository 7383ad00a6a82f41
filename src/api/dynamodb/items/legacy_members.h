#pragma once

#include <string_view>

#include "api/dynamodb/wire/input.h"
#include "expr/dynamodb/terms.h"

// The members that are older than expressions. Their names are literal and top-level.
namespace sheaf::dynamodb {

// For Expected, KeyConditions, QueryFilter or ScanFilter, and with them ConditionalOperator.
Term LegacyCondition(const Input& input, std::string_view member, bool takes_operator,
                     BlobStore& blobs);
// For AttributeUpdates.
Update LegacyUpdate(const Input& input, std::string_view member, BlobStore& blobs);
// For AttributesToGet.
Projection LegacyProjection(const Input& input, std::string_view member, BlobStore& blobs);

}  // namespace sheaf::dynamodb
