#pragma once

#include <string>

#include "base/result.h"
#include "http/message.h"

namespace sheaf::web {

// Appends V3IO's JSON object for the error.
void AppendError(std::string& out, const Error& error);

// Replaces all that `response` holds.
void SetError(http::Response& response, const Error& error);

}  // namespace sheaf::web
