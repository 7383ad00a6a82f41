#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "store/store.h"

namespace sheaf::store {

// A session's use of its MemoryReservation. Nobody may wait for memory while holding a lock, so
// work that finds none fails with kRestart, lets go of its locks, waits, and starts again.
class ItemMemory {
 public:
  // How often a large record is in memory while it is read and sent, and while it is committed.
  static constexpr std::size_t kCopiesToRead = 3;
  static constexpr std::size_t kCopiesToWrite = 4;

  explicit ItemMemory(MemoryReservation* reservation = nullptr) : reservation_(reservation) {}

  Status Reserve(std::size_t bytes) {
    if (bytes <= kUnreservedBytes || reservation_ == nullptr) return {};
    is_held_ = true;
    if (reservation_->TryGrow(bytes)) return {};
    lacking_ = bytes;
    return Fail(Code::kRestart);
  }

  // Waits for what `Reserve` last lacked, if anything.
  void AwaitLacking() {
    if (lacking_ == 0) return;
    // Doubling bounds the restarts of a transaction that keeps growing.
    awaited_ = std::max(std::exchange(lacking_, 0), 2 * std::min(awaited_, SIZE_MAX / 2));
    reservation_->Await(awaited_);
  }

  // Runs `attempt`, which holds no lock when it returns, until it has had the memory that it needs.
  template <typename Attempt>
  auto Retry(Attempt attempt) {
    while (true) {
      auto outcome = attempt();
      if (outcome || outcome.error().code != Code::kRestart) return outcome;
      AwaitLacking();
    }
  }

  bool is_held() const { return is_held_; }
  void Release() {
    awaited_ = 0;
    if (std::exchange(is_held_, false)) reservation_->Release();
  }

 private:
  // Every worker may use this much at once.
  static constexpr std::size_t kUnreservedBytes = limits::kMiB;

  MemoryReservation* reservation_;
  bool is_held_ = false;
  std::size_t lacking_ = 0;
  std::size_t awaited_ = 0;
};

}  // namespace sheaf::store
