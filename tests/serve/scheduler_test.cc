#include "serve/scheduler.h"

#include <future>
#include <latch>

#include "tests/support/results.h"

namespace sheaf::serve {
namespace {

TEST(SchedulerConcurrencyTest, TablesTakeTurnsAndEachKeepsItsOrder) {
  std::string started;
  std::latch release(1);
  {
    Scheduler scheduler({.turns = 1, .threads = 8});
    scheduler.Submit("first", [&](std::size_t) { release.wait(); });
    for (const std::string task : {"a1", "a2", "a3", "b1", "b2", "c1"}) {
      scheduler.Submit(task.substr(0, 1), [&, task](std::size_t) { started += task + ' '; });
    }
    release.count_down();
  }
  EXPECT_EQ(started, "a1 b1 c1 a2 b2 a3 ");
}

TEST(SchedulerConcurrencyTest, HoweverManyWaitInOneTableAnotherIsServedAndNotRefused) {
  std::latch release(1);
  std::atomic<int> finished = 0;
  {
    Scheduler scheduler({.turns = 2, .threads = 16, .queued_per_table = 100});
    for (int i = 0; i < 500; ++i) {
      scheduler.Submit("busy", [&](std::size_t) {
        const ScopedWait wait(&scheduler);
        release.wait();
        ++finished;
      });
    }
    EXPECT_THAT(scheduler.HasRoom("busy"), FailsWith(Code::kUnavailable, "this table"));
    EXPECT_TRUE(scheduler.HasRoom("other"));
    std::promise<int> seen;
    scheduler.Submit("other", [&](std::size_t) { seen.set_value(finished); });
    EXPECT_EQ(seen.get_future().get(), 0);
    release.count_down();
  }
  EXPECT_EQ(finished, 500);
}

TEST(SchedulerConcurrencyTest, TasksThatDoNotWaitStayWithinTheTurns) {
  std::atomic<int> running = 0;
  std::atomic<int> finished = 0;
  {
    Scheduler scheduler({.turns = 3, .threads = 64});
    for (int i = 0; i < 2000; ++i) {
      scheduler.Submit(std::to_string(i % 7), [&](std::size_t thread) {
        EXPECT_LE(++running, 3);
        EXPECT_LT(thread, 3);
        std::this_thread::yield();
        --running;
        ++finished;
      });
    }
  }
  EXPECT_EQ(finished, 2000);
}

}  // namespace
}  // namespace sheaf::serve
