#pragma once

#include <string>

#include "base/result.h"

namespace sheaf::client {

// The access key in a file, without the space around it. Any failure is kInvalidArgument, and never
// shows what the file holds.
Result<std::string> ReadKeyFile(const std::string& path);

}  // namespace sheaf::client
