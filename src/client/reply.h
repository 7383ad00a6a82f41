#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/json.h"

// Reading the server's JSON.
namespace sheaf::client {

// A member that the server always sends.
Result<Json> Member(Json reply, std::string_view name);

// Empty if the member is absent or of another type.
std::string_view StringMember(Json object, std::string_view name);
std::optional<std::int64_t> IntMember(Json object, std::string_view name);

// Reads an error body: a failed request's, or an entry of BatchWriteItem's results. `path` is what
// the request addressed. Nullopt if `body` is not an error.
std::optional<Error> ParseError(Json body, std::string_view path);

}  // namespace sheaf::client
