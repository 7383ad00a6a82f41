#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "http/capacity.h"

namespace sheaf::dynamodb {

// Refuses a body of this size, as it was sent or once it is inflated.
Status CheckBodySize(std::uint64_t bytes);

// Replaces a body that has this Content-Encoding with the plain one, as far as `memory` has room.
Status Inflate(std::string_view encoding, std::string& body, http::MemoryShare& memory);

}  // namespace sheaf::dynamodb
