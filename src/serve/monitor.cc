#include "serve/monitor.h"

#include "base/log.h"

namespace sheaf::serve {
namespace {

// An overloaded server must not fill its disk with the news.
constexpr int kSlowLinesPerSecond = 20;
constexpr std::size_t kLoggedPathBytes = 512;

}  // namespace

std::string_view LabelOf(Code code) {
  switch (code) {
    case Code::kNotStream:
    case Code::kNoSuchShard:
    case Code::kFewerShards:
    case Code::kInvalidArgument: return "invalid";
    case Code::kIllegalLocation: return "illegal_location";
    case Code::kNotFound:
    case Code::kContainerNotFound: return "not_found";
    case Code::kConditionFailed: return "condition_failed";
    case Code::kItemExists: return "exists";
    case Code::kNotEmpty: return "not_empty";
    case Code::kStaleToken: return "stale_token";
    case Code::kGone: return "gone";
    case Code::kTooLarge: return "too_large";
    case Code::kForbidden: return "forbidden";
    case Code::kUnauthenticated: return "unauthenticated";
    case Code::kNotImplemented: return "not_implemented";
    case Code::kNoSpace: return "no_space";
    case Code::kStorage: return "storage";
    case Code::kOutcomeUnknown: return "outcome_unknown";
    case Code::kUnavailable:
    case Code::kRestart:
    case Code::kWouldBlock: break;
  }
  return "unavailable";
}

RequestStats& Monitor::StatsOf(std::string_view api, std::string_view function) {
  const std::lock_guard lock(mutex_);
  return stats_.try_emplace({api, function}, api, function).first->second;
}

void Monitor::Record(RequestStats& stats, const Outcome& outcome) {
  const Time now = std::chrono::steady_clock::now();
  const auto duration = now - outcome.started;
  stats.durations.Add(duration);
  if (outcome.error) ++stats.errors[static_cast<std::size_t>(*outcome.error)];
  if (duration < slow_) return;
  ++slow_requests_;
  if (!MayLog(now)) return;
  LogWarning("slow request", {{"api", stats.api},
                              {"function", stats.function},
                              {"path", outcome.path.substr(0, kLoggedPathBytes)},
                              {"ms", duration / std::chrono::milliseconds(1)},
                              {"outcome", outcome.error ? LabelOf(*outcome.error) : "ok"},
                              {"key_name", outcome.key_name}});
}

bool Monitor::MayLog(Time now) {
  const std::lock_guard lock(mutex_);
  if (now - second_began_ >= std::chrono::seconds(1)) {
    second_began_ = now;
    logged_in_second_ = 0;
  }
  return logged_in_second_++ < kSlowLinesPerSecond;
}

}  // namespace sheaf::serve
