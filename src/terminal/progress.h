#pragma once

#include <chrono>
#include <string_view>

namespace sheaf::terminal {

// A bar on standard error, if that is a terminal. It leaves no trace.
class ProgressBar {
 public:
  explicit ProgressBar(std::string_view label);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { Erase(); }

  // `fraction` is from 0 to 1.
  void Show(double fraction);
  // For when the total is unknown.
  void ShowBytes(std::uint64_t bytes);
  // Makes way for a message, until the next Show.
  void Erase();

 private:
  bool IsDue();

  const std::string_view label_;
  const bool is_terminal_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point next_draw_;
};

}  // namespace sheaf::terminal
