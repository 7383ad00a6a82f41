#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>

namespace sheaf {
namespace {

spdlog::logger& Logger() {
  static spdlog::logger logger("sheaf", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  return logger;
}

}  // namespace

void LogInfo(std::string_view message) { Logger().log(spdlog::level::info, message); }

void LogError(std::string_view message) { Logger().log(spdlog::level::err, message); }

void LogFatal(std::string_view message) {
  Logger().log(spdlog::level::critical, message);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace sheaf
