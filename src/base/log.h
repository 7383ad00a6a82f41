#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>

// The log, on standard error. Safe to use from any thread. No access key is ever given to it.
namespace sheaf {

enum class LogFormat : std::uint8_t { kText, kJson };

// It is text until then. Call it before starting any thread.
void SetLogFormat(LogFormat format);

// A fact that a program can pick out of a line. Its text may be a user's, and any bytes.
struct LogField {
  std::string_view name;
  std::variant<std::string_view, std::int64_t> value;
};
using LogFields = std::initializer_list<LogField>;

void LogInfo(std::string_view message, LogFields fields = {});
void LogWarning(std::string_view message, LogFields fields = {});
void LogError(std::string_view message, LogFields fields = {});

// Logs, then ends the process at once with a failure status, running no destructors.
[[noreturn]] void LogFatal(std::string_view message);

}  // namespace sheaf
