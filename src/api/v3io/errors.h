#pragma once

#include <string>

#include "base/json_writer.h"
#include "base/result.h"
#include "http/message.h"

namespace sheaf::v3io {

// Appends V3IO's JSON object for the error.
void WriteError(JsonWriter& json, const Error& error);

// Replaces all that `response` holds.
void SetError(http::Response& response, const Error& error);
// The same for a stream's function, whose clients know an error by its exception's name.
void SetStreamError(http::Response& response, const Error& error);

}  // namespace sheaf::v3io
