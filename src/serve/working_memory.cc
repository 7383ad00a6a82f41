#include "serve/working_memory.h"

#include <algorithm>
#include <utility>

// jemalloc's. It is null in the tests, which have another allocator.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" [[gnu::weak]] int mallctl(const char* name, void*, std::size_t*, void*, std::size_t);

namespace sheaf::serve {
namespace {

constexpr std::size_t kShareWorthPurging = 16 * limits::kMiB;

// jemalloc keeps freed pages for seconds in each of its arenas, which adds up to several times the
// budget. The number stands for all arenas.
void PurgeFreedMemory() {
  if (mallctl != nullptr) mallctl("arena.4096.purge", nullptr, nullptr, nullptr, 0);
}

}  // namespace

bool WorkingMemory::Reservation::TryGrow(std::size_t bytes) {
  bytes = std::min(bytes, memory_.limit_);
  if (bytes <= held_) return true;
  const std::lock_guard lock(memory_.mutex_);
  // One that has a share already may pass the waiters, since it would otherwise start again.
  const bool must_queue = held_ == 0 && !memory_.waiters_.empty();
  if (must_queue || memory_.used_ + bytes - held_ > memory_.limit_) return false;
  memory_.used_ += bytes - std::exchange(held_, bytes);
  return true;
}

void WorkingMemory::Reservation::Await(std::size_t bytes) {
  GiveBack();
  bytes = std::min(bytes, memory_.limit_);
  const ScopedWait wait(waits_);
  std::condition_variable wake;
  std::unique_lock lock(memory_.mutex_);
  memory_.waiters_.push_back(&wake);
  wake.wait(lock, [&] {
    return memory_.waiters_.front() == &wake && memory_.used_ + bytes <= memory_.limit_;
  });
  memory_.waiters_.pop_front();
  memory_.used_ += held_ = bytes;
  memory_.WakeFirst();
}

void WorkingMemory::Reservation::GiveBack() {
  if (held_ == 0) return;
  if (held_ >= kShareWorthPurging) PurgeFreedMemory();
  const std::lock_guard lock(memory_.mutex_);
  memory_.used_ -= std::exchange(held_, 0);
  memory_.WakeFirst();
}

void WorkingMemory::WakeFirst() {
  if (!waiters_.empty()) waiters_.front()->notify_one();
}

}  // namespace sheaf::serve
