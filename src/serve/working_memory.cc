#include "serve/working_memory.h"

#include <algorithm>
#include <utility>

namespace sheaf::serve {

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
  const std::lock_guard lock(memory_.mutex_);
  memory_.used_ -= std::exchange(held_, 0);
  memory_.WakeFirst();
}

void WorkingMemory::WakeFirst() {
  if (!waiters_.empty()) waiters_.front()->notify_one();
}

}  // namespace sheaf::serve
