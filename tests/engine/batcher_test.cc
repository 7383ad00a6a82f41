// How a cluster's requests are gathered into batches. It needs no MongoDB.

#include "engine/mongo/batcher.h"

#include <gtest/gtest.h>

#include <latch>
#include <thread>

namespace sheaf::engine::mongo {
namespace {

struct Task {
  ShardKey shard;
  bool conflicts = false;
  int completions = 0;
  std::size_t batch_size = 0;
};

struct WaitCounter final : WaitObserver {
  void BeginWait() override { ++begun; }
  void EndWait() override { ++ended; }

  std::atomic<int> begun = 0;
  std::atomic<int> ended = 0;
};

class BatcherTest : public testing::Test {
 protected:
  void Submit(Task& task) {
    batcher.Run(task.shard, task, 1, &waits, [this](std::span<Task* const> batch) {
      largest_batch = std::max(largest_batch.load(), batch.size());
      std::this_thread::sleep_for(std::chrono::microseconds(200));
      if (batch.size() > 1 && std::ranges::any_of(batch, &Task::conflicts)) return BatchEnd::kHalve;
      for (Task* one : batch) {
        EXPECT_EQ(one->shard, batch.front()->shard);
        ++one->completions;
        one->batch_size = batch.size();
      }
      return BatchEnd::kDone;
    });
  }

  Batcher<Task> batcher;
  WaitCounter waits;
  std::atomic<std::size_t> largest_batch = 0;
};

TEST_F(BatcherTest, ALoneClientNeverWaits) {
  for (int i = 0; i < 50; ++i) {
    Task task{{.place = i % 3}};
    Submit(task);
    EXPECT_EQ(task.completions, 1);
  }
  EXPECT_EQ(waits.begun, 0);
}

TEST_F(BatcherTest, EachTaskIsDoneOnceAndOneThatConflictsEndsUpAlone) {
  std::vector<std::jthread> clients;
  clients.reserve(16);
  for (int client = 0; client < 16; ++client) {
    clients.emplace_back([this, client] {
      for (int i = 0; i < 100; ++i) {
        Task task{{.place = (client + i) % 2}, /*conflicts=*/client == 0};
        Submit(task);
        EXPECT_EQ(task.completions, 1);
        EXPECT_TRUE(!task.conflicts || task.batch_size == 1);
      }
    });
  }
  clients.clear();
  EXPECT_GT(largest_batch, 1);
  EXPECT_EQ(waits.begun, waits.ended);
}

TEST_F(BatcherTest, ABatchThatIsStuckIsOvertaken) {
  std::latch has_started(1);
  std::latch may_end(1);
  std::jthread stuck([&] {
    Task task;
    batcher.Run(task.shard, task, 1, nullptr, [&](std::span<Task* const>) {
      has_started.count_down();
      may_end.wait();
      return BatchEnd::kDone;
    });
  });
  has_started.wait();

  Task elsewhere{{.place = 1}};
  Submit(elsewhere);
  EXPECT_EQ(waits.begun, 0);
  Task behind;
  Submit(behind);
  EXPECT_EQ(behind.completions, 1);
  EXPECT_TRUE(batcher.has_overdue_batch());

  may_end.count_down();
  stuck.join();
  EXPECT_FALSE(batcher.has_overdue_batch());
}

}  // namespace
}  // namespace sheaf::engine::mongo
