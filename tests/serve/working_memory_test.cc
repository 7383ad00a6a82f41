#include "serve/working_memory.h"

#include <random>

#include "tests/support/sandbox.h"

namespace sheaf::serve {
namespace {

TEST(WorkingMemoryTest, ARequestLargerThanTheBudgetGetsAllOfIt) {
  WorkingMemory memory(100);
  WorkingMemory::Reservation large(memory, nullptr);
  WorkingMemory::Reservation small(memory, nullptr);
  EXPECT_TRUE(large.TryGrow(500));
  EXPECT_FALSE(small.TryGrow(1));
  large.Release();
  EXPECT_TRUE(small.TryGrow(1));
  EXPECT_FALSE(large.TryGrow(100));
}

TEST(WorkingMemoryConcurrencyTest, EveryWaiterGetsItsShareAndTheSharesStayWithinTheBudget) {
  WorkingMemory memory(100);
  std::atomic<std::size_t> used = 0;
  InParallel(8, [&](int thread) {
    std::mt19937 random(thread);
    WorkingMemory::Reservation reservation(memory, nullptr);
    for (int step = 0; step < 300; ++step) {
      const std::size_t bytes = 1 + random() % 100;
      if (!reservation.TryGrow(bytes)) reservation.Await(bytes);
      EXPECT_LE(used += bytes, 100);
      std::this_thread::yield();
      used -= bytes;
      reservation.Release();
    }
  });
}

}  // namespace
}  // namespace sheaf::serve
