#pragma once

#include <string_view>

#include "http/message.h"

namespace sheaf::web {

// Whether `offered` opens a server that has `access_key`. An empty `access_key` accepts anything.
bool KeyMatches(std::string_view access_key, std::string_view offered);

// The same for the key in any of the headers that V3IO takes one from.
bool IsAuthenticated(std::string_view access_key, const http::Request& request);

}  // namespace sheaf::web
