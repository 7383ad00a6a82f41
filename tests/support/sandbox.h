#pragma once

#include <atomic>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "base/clock.h"

namespace sheaf {

// A new folder, which is removed with this.
class TemporaryFolder {
 public:
  TemporaryFolder() {
    if (mkdtemp(path_.data()) == nullptr) std::abort();
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  const std::string& path() const { return path_; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "sheaf-test-XXXXXX";
};

// Stands still until it is moved.
class ManualClock final : public Clock {
 public:
  Nanos Now() const override { return now_; }
  void Move(std::int64_t seconds) { now_ += seconds * kNanosPerSecond; }

 private:
  std::atomic<Nanos> now_ = 1'700'000'000 * kNanosPerSecond;
};

// Runs `body` on that many threads at once, giving each its number, and waits for them.
inline void InParallel(int threads, const std::function<void(int)>& body) {
  std::vector<std::jthread> running;
  running.reserve(threads);
  for (int i = 0; i < threads; ++i) running.emplace_back(body, i);
}

}  // namespace sheaf
