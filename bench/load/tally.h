#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "load/plan.h"

namespace sheaf::bench {

using Clock = std::chrono::steady_clock;

// The clock and the counts of a run, which starts when this is made. Operations that end in the
// warm-up count as requests, but not towards the rate or the latencies. Those that are in flight at
// the end count for all but the rate.
class Tally {
 public:
  explicit Tally(const Plan& plan)
      : seconds_(plan.seconds),
        start_(Clock::now() + Ticks(plan.warm_up_seconds)),
        end_(start_ + Ticks(plan.seconds)),
        by_second_(static_cast<std::size_t>(std::ceil(plan.seconds))) {}

  bool IsOver(Clock::time_point now) const { return now >= end_; }

  void Add(Clock::time_point began, Clock::time_point ended) {
    ++requests_;
    if (ended < start_) return;
    if (!IsOver(ended)) ++by_second_[(ended - start_) / std::chrono::seconds(1)];
    latencies_.push_back(std::chrono::duration<float>(ended - began).count());
  }

  // Shows the first on standard error.
  void AddError(std::string_view reply) {
    if (errors_++ == 0) fmt::print(stderr, "a wrong reply: {}\n", reply.substr(0, 400));
  }

  // One line of JSON, with the members of Traffic in bench/figures.py.
  void Print() {
    const double in_time = std::reduce(by_second_.begin(), by_second_.end(), 0.0);
    fmt::print(R"({{"requests": {}, "rate": {}, "p50": {}, "p99": {}, "errors": {}, )"
               R"("slowest_second": {}}})"
               "\n",
               requests_, in_time / seconds_, Percentile(50), Percentile(99), errors_,
               std::ranges::min(by_second_));
  }

 private:
  static Clock::duration Ticks(double seconds) {
    return std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
  }

  // By nearest rank.
  float Percentile(std::int64_t percent) {
    if (latencies_.empty()) return 0;
    const auto rank = latencies_.begin() + (std::ssize(latencies_) * percent - 1) / 100;
    std::ranges::nth_element(latencies_, rank);
    return *rank;
  }

  double seconds_;
  Clock::time_point start_;
  Clock::time_point end_;
  std::vector<std::int64_t> by_second_;
  std::int64_t requests_ = 0;
  std::int64_t errors_ = 0;
  std::vector<float> latencies_;
};

}  // namespace sheaf::bench
