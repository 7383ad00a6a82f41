#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "engine/mongo/cluster.h"
#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {

// A task with more rows gains little from a batch, and would hold up the others in it.
inline constexpr std::size_t kRowsOfSharedTask = 64;

enum class BatchEnd : std::uint8_t {
  kDone,
  kHalve,  // Nothing was done. Its two halves are to be tried, side by side.
};

// Gathers the tasks that arrive for a shard while a batch is under way there into the next batch.
// A task that finds the shard idle starts at once. A batch runs on the thread of its first task.
// Safe to use from any thread.
template <typename Task>
class Batcher {
 public:
  // It may halve only a batch of two or more.
  using Executor = absl::FunctionRef<BatchEnd(std::span<Task* const> batch)>;

  // Returns once a batch with `task` is done, by this thread's `execute` or by another's. Tasks
  // with no one `shard` are gathered with one another. `waits` may be null.
  void Run(const std::optional<ShardKey>& shard, Task& task, std::size_t rows, WaitObserver* waits,
           Executor execute) {
    Member self{task};
    std::optional<ScopedWait> wait;
    std::unique_lock lock(mutex_);
    Queue& queue = queues_[shard];
    queue.gathered.push_back(&self);
    queue.rows += rows;
    if (IsDue(queue)) Start(queue);
    // It begins under the mutex, and so before any other thread can run the task.
    if (self.batch.empty()) wait.emplace(waits);
    while (self.batch.empty() && !self.is_done) {
      if (queue.gathered.empty() || queue.gathered.front() != &self) {
        self.wake.wait(lock);
      } else if (IsDue(queue)) {
        Start(queue);
      } else {
        self.wake.wait_until(lock, Time(queue.due));
      }
    }
    if (!self.is_done) Lead(self, queue, lock, execute);
  }

  // Whether a batch that the next gave up waiting for is still under way.
  bool has_overdue_batch() const { return overdue_ > 0; }

 private:
  static constexpr std::size_t kBatchRows = 256;
  static constexpr std::size_t kTasksWorthAwaiting = 4;
  // The next batch overtakes one that takes far longer than the last, since that may be stuck on
  // something that the next does not need.
  static constexpr Time::duration kLeastPatience = std::chrono::milliseconds(50);
  static constexpr Time::duration kMostPatience = std::chrono::milliseconds(250);

  struct Member {
    Task& task;
    std::vector<Member*> batch;  // Set once it is to lead this batch, in which it comes first.
    bool is_overdue = false;
    bool is_done = false;
    std::condition_variable wake;
  };

  struct Queue {
    std::vector<Member*> gathered;
    std::size_t rows = 0;
    Member* leader = nullptr;  // Of the latest batch, while that is under way.
    Time started;
    Time::duration last_took{0};
    // The next batch starts then, or once it has that many tasks.
    Time due;
    std::size_t expected = 0;
  };

  static bool IsDue(const Queue& queue) {
    return queue.gathered.size() >= queue.expected || queue.rows >= kBatchRows ||
           Now() >= queue.due;
  }

  // Clients that have just been answered tend to come back at once. Unless the next batch waits a
  // moment for them, the clients split into two halves that take turns, at twice the commits.
  static void EndLatest(Queue& queue, std::size_t tasks) {
    queue.leader = nullptr;
    queue.expected = tasks < kTasksWorthAwaiting ? 0 : queue.gathered.size() + tasks;
    queue.last_took = Now() - queue.started;
    queue.due = std::min(queue.due, Now() + queue.last_took / 2);
    if (!queue.gathered.empty()) queue.gathered.front()->wake.notify_one();
  }

  static void Appoint(std::vector<Member*> batch) {
    Member& leader = *batch.front();
    leader.batch = std::move(batch);
    leader.wake.notify_one();
  }

  void Start(Queue& queue) {
    if (queue.leader != nullptr && queue.rows < kBatchRows) {
      queue.leader->is_overdue = true;
      ++overdue_;
    }
    queue.leader = queue.gathered.front();
    queue.started = Now();
    queue.due = queue.started + std::clamp(3 * queue.last_took, kLeastPatience, kMostPatience);
    queue.expected = SIZE_MAX;
    queue.rows = 0;
    Appoint(std::exchange(queue.gathered, {}));
  }

  void Lead(Member& self, Queue& queue, std::unique_lock<std::mutex>& lock, Executor execute) {
    std::vector<Member*>& batch = self.batch;
    while (true) {
      std::vector<Task*> tasks;
      tasks.reserve(batch.size());
      for (Member* member : batch) tasks.push_back(&member->task);
      lock.unlock();
      const BatchEnd end = execute(tasks);
      lock.lock();
      if (std::exchange(self.is_overdue, false)) --overdue_;
      if (queue.leader == &self) EndLatest(queue, batch.size());
      if (end == BatchEnd::kDone) break;
      const auto half = batch.begin() + std::ssize(batch) / 2;
      Appoint({half, batch.end()});
      batch.erase(half, batch.end());
    }
    for (Member* member : batch) {
      member->is_done = true;
      member->wake.notify_one();
    }
  }

  std::atomic<int> overdue_ = 0;
  std::mutex mutex_;
  std::map<std::optional<ShardKey>, Queue> queues_;
};

}  // namespace sheaf::engine::mongo
