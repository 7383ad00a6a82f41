#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>

#include "base/waiting.h"
#include "store/store.h"

namespace sheaf::serve {

// The memory in which large items are read and rewritten. Requests that find none wait for it in
// order. One that needs more than there is gets all of it. Safe to use from any thread.
class WorkingMemory {
 public:
  explicit WorkingMemory(std::size_t bytes) : limit_(bytes) {}

  // One thread's share. `waits` may be null.
  class Reservation final : public store::MemoryReservation {
   public:
    Reservation(WorkingMemory& memory, WaitObserver* waits) : memory_(memory), waits_(waits) {}
    Reservation(const Reservation&) = delete;
    ~Reservation() override { GiveBack(); }

    bool TryGrow(std::size_t bytes) override;
    void Await(std::size_t bytes) override;
    void Release() override { GiveBack(); }

   private:
    void GiveBack();

    WorkingMemory& memory_;
    WaitObserver* const waits_;
    std::size_t held_ = 0;
  };

 private:
  void WakeFirst();

  const std::size_t limit_;
  std::mutex mutex_;
  std::size_t used_ = 0;
  std::deque<std::condition_variable*> waiters_;
};

}  // namespace sheaf::serve
