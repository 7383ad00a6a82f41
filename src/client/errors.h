#pragma once

#include <optional>
#include <string_view>

#include "base/json.h"

namespace sheaf::client {

// Reads an error body: a failed request's, or an entry of BatchWriteItem's results. `path` is what
// the request addressed. Nullopt if `body` is not an error.
std::optional<Error> ParseError(Json body, std::string_view path);

}  // namespace sheaf::client
