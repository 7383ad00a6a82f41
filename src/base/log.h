#pragma once

#include <string_view>

// The server's log, on standard error. Safe to use from any thread.
namespace sheaf {

void LogInfo(std::string_view message);
void LogError(std::string_view message);

// Logs, then ends the process at once with a failure status, running no destructors.
[[noreturn]] void LogFatal(std::string_view message);

}  // namespace sheaf
