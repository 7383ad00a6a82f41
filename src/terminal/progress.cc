#include "terminal/progress.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>
#include <string>
#include <utility>

namespace sheaf::terminal {

ProgressBar::ProgressBar(std::string_view label)
    : label_(label), is_terminal_(isatty(STDERR_FILENO) == 1) {}

bool ProgressBar::IsDue() {
  const auto now = std::chrono::steady_clock::now();
  if (!is_terminal_ || now < next_draw_) return false;
  next_draw_ = now + std::chrono::milliseconds(100);
  return is_shown_ = true;
}

void ProgressBar::ShowBytes(std::uint64_t bytes) {
  if (IsDue()) std::fputs(fmt::format("\r{:<8} {:.1f} MB", label_, bytes / 1e6).c_str(), stderr);
}

void ProgressBar::Show(double fraction) {
  constexpr std::size_t kWidth = 30;
  if (!IsDue()) return;
  const std::string done(static_cast<std::size_t>(fraction * kWidth), '#');
  std::fputs(
      fmt::format("\r{:<8} [{:.<{}}] {:3.0f}%", label_, done, kWidth, fraction * 100).c_str(),
      stderr);
}

void ProgressBar::Erase() {
  if (std::exchange(is_shown_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace sheaf::terminal
