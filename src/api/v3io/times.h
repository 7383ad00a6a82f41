#pragma once

#include <string>

#include "base/clock.h"
#include "http/message.h"

// Times as the web API spells them.
namespace sheaf::v3io {

// Last-Modified, and the condition that clients send back to compare and swap.
void AddVersionHeaders(http::Response& response, Nanos mtime);

// "2025-01-02T03:04:05.678901" in UTC, with 1 to 9 digits of fraction and no zone.
void AppendIsoTime(std::string& out, Nanos time, int fraction_digits);

}  // namespace sheaf::v3io
