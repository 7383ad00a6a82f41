#pragma once

#include <string_view>

#include "http/message.h"

// The web console: the files of console/, at /_/.
namespace sheaf::v3io {

bool IsConsolePath(std::string_view path);

// `path` is a console path. The files hold nothing of the store, so anyone may fetch them.
void ServeConsole(std::string_view path, http::Response& response);

}  // namespace sheaf::v3io
