#include "base/log.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>

#include "base/json.h"
#include "base/json_writer.h"
#include "base/text.h"

namespace sheaf {
namespace {

LogFormat log_format = LogFormat::kText;

spdlog::logger& Logger() {
  static spdlog::logger logger("sheaf", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return logger;
}

std::string AsUtf8(std::string_view text) { return IsUtf8(text) ? std::string(text) : Quote(text); }

std::string JsonLine(spdlog::level::level_enum level, std::string_view message, LogFields fields) {
  const auto level_name = spdlog::level::to_string_view(level);
  std::string line;
  JsonWriter json(line);
  json.BeginObject()
      .Member("time",
              absl::FormatTime("%Y-%m-%dT%H:%M:%E3S%Ez", absl::Now(), absl::LocalTimeZone()))
      .Member("level", std::string_view(level_name.data(), level_name.size()))
      .Member("message", AsUtf8(message));
  for (const auto& [name, value] : fields) {
    if (const auto* const text = std::get_if<std::string_view>(&value)) {
      json.Member(name, AsUtf8(*text));
    } else {
      json.Member(name, std::get<std::int64_t>(value));
    }
  }
  json.EndObject();
  return line;
}

std::string TextLine(std::string_view message, LogFields fields) {
  std::string line(message);
  for (const auto& [name, value] : fields) {
    line += fmt::format(" {}=", name);
    if (const auto* const text = std::get_if<std::string_view>(&value)) {
      AppendJsonString(line, AsUtf8(*text));
    } else {
      AppendInt(line, std::get<std::int64_t>(value));
    }
  }
  return line;
}

void Log(spdlog::level::level_enum level, std::string_view message, LogFields fields) {
  const std::string line =
      log_format == LogFormat::kJson ? JsonLine(level, message, fields) : TextLine(message, fields);
  Logger().log(level, std::string_view(line));
}

}  // namespace

void SetLogFormat(LogFormat format) {
  log_format = format;
  Logger().set_pattern(format == LogFormat::kJson ? "%v" : "%+");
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
