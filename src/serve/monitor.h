#pragma once

#include <array>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>

#include "base/metrics.h"
#include "base/result.h"

namespace sheaf::serve {

// How an error is labelled: "not_found".
std::string_view LabelOf(Code code);

// What became of the requests for one function.
struct RequestStats {
  RequestStats(std::string_view api, std::string_view function) : api(api), function(function) {}

  std::string_view api;
  std::string_view function;
  metrics::Histogram durations;
  std::array<metrics::Count, static_cast<std::size_t>(Code::kWouldBlock) + 1> errors;  // By Code.
};

// Counts requests, and logs the slow ones. Safe to use from any thread.
class Monitor {
 public:
  using Time = std::chrono::steady_clock::time_point;

  struct Outcome {
    Time started;
    std::optional<Code> error;
    std::string_view path;
    std::string_view key_name;
  };

  explicit Monitor(std::chrono::milliseconds slow = std::chrono::seconds(1)) : slow_(slow) {}

  // It takes a lock, so keep the result. Both names are constants, never a user's text.
  RequestStats& StatsOf(std::string_view api, std::string_view function);
  void Record(RequestStats& stats, const Outcome& outcome);

  void ForEach(const auto& visit) const {
    const std::lock_guard lock(mutex_);
    for (const auto& [names, stats] : stats_) visit(stats);
  }
  std::uint64_t slow_requests() const { return slow_requests_; }

  // The engine's last answer, for those who cannot wait for a new one.
  std::atomic<bool> refuses_writes = false;
  // Those that are suspended until something happens.
  std::atomic<std::size_t> waiting_requests = 0;

 private:
  bool MayLog(Time now);

  const std::chrono::milliseconds slow_;
  metrics::Count slow_requests_;
  mutable std::mutex mutex_;
  std::map<std::pair<std::string_view, std::string_view>, RequestStats> stats_;
  Time second_began_;
  int logged_in_second_ = 0;
};

}  // namespace sheaf::serve
