#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>

#include "base/json.h"
#include "base/text.h"

namespace sheaf {
namespace {

LogFormat log_format = LogFormat::kText;

spdlog::logger& Logger() {
  static spdlog::logger logger("sheaf", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return logger;
}

void AppendQuoted(std::string& line, std::string_view text) {
  AppendJsonString(line, IsUtf8(text) ? std::string(text) : Quote(text));
}

void Log(spdlog::level::level_enum level, std::string_view message, LogFields fields) {
  const bool is_json = log_format == LogFormat::kJson;
  std::string line;
  if (is_json) {
    AppendQuoted(line, message);
  } else {
    line = message;
  }
  for (const auto& [name, value] : fields) {
    line += is_json ? fmt::format(R"(,"{}":)", name) : fmt::format(" {}=", name);
    if (const auto* const text = std::get_if<std::string_view>(&value)) {
      AppendQuoted(line, *text);
    } else {
      AppendInt(line, std::get<std::int64_t>(value));
    }
  }
  Logger().log(level, std::string_view(line));
}

}  // namespace

void SetLogFormat(LogFormat format) {
  log_format = format;
  Logger().set_pattern(format == LogFormat::kJson
                           ? R"({"time":"%Y-%m-%dT%T.%e%z","level":"%l","message":%v})"
                           : "%+");
}

void LogInfo(std::string_view message, LogFields fields) {
  Log(spdlog::level::info, message, fields);
}

void LogWarning(std::string_view message, LogFields fields) {
  Log(spdlog::level::warn, message, fields);
}

void LogError(std::string_view message, LogFields fields) {
  Log(spdlog::level::err, message, fields);
}

void LogFatal(std::string_view message) {
  Log(spdlog::level::critical, message, {});
  std::_Exit(EXIT_FAILURE);
}

}  // namespace sheaf
