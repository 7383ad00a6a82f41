#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "base/clock.h"
#include "http/message.h"
#include "serve/members.h"

// Times as the web API spells them.
namespace sheaf::v3io {

// Last-Modified, and the condition that clients send back to compare and swap.
void AddVersionHeaders(http::Response& response, Nanos mtime);

// "2025-01-02T03:04:05.678901" in UTC, with 1 to 9 digits of fraction and no zone.
void AppendIsoTime(std::string& out, Nanos time, int fraction_digits);

// Unix seconds, as a number or its text, or an RFC 3339 time. Nullopt for anything else.
std::optional<Nanos> MomentIn(Json json);

// The member Wait, which is in seconds.
Result<std::chrono::nanoseconds> WaitIn(const serve::Members& members,
                                        std::chrono::nanoseconds if_absent);

}  // namespace sheaf::v3io
