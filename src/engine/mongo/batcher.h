#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <future>
#include <map>
#include <memory>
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
    std::optional<ScopedWait> wait;
    std::unique_lock lock(mutex_);
    Queue& queue = queues_[shard];
    if (!queue.next) queue.next = std::make_shared<Batch>();
    std::shared_ptr<Batch> batch = queue.next;
    const std::size_t index = batch->tasks.size();
    batch->tasks.push_back(&task);
    queue.rows += rows;
    ++arrivals_;
    std::vector<std::shared_ptr<Batch>> started;
    for (auto& [key, any] : queues_) {
      if (any.next && IsDue(any)) started.push_back(Start(any));
    }
    // It begins under the mutex, and so before any other thread can run the task.
    if (index > 0 || queue.next == batch) wait.emplace(waits);
    while (index == 0 && queue.next == batch) {
      if (IsDue(queue)) {
        Start(queue);
      } else {
        batch->wake_leader.wait_until(lock, Time(queue.due));
      }
    }
    lock.unlock();
    for (const std::shared_ptr<Batch>& one : started) one->wake_leader.notify_one();
    Finish(std::move(batch), index, queue, execute);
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

  struct Batch {
    std::vector<Task*> tasks;
    std::condition_variable wake_leader;
    bool is_overdue = false;
    std::array<std::shared_ptr<Batch>, 2> halves;
    // One call wakes all its threads, and they need no mutex to go on.
    std::promise<BatchEnd> ending;
    const std::shared_future<BatchEnd> end = ending.get_future();
  };

  struct Queue {
    std::shared_ptr<Batch> next;  // Null until a task waits.
    std::size_t rows = 0;
    Batch* latest = nullptr;  // While that is under way.
    Time started;
    Time::duration last_took{0};
    // The next batch starts then, or once `arrivals_` has reached that number.
    Time due;
    std::uint64_t expected = 0;
  };

  bool IsDue(const Queue& queue) const {
    return arrivals_ >= queue.expected || queue.rows >= kBatchRows || Now() >= queue.due;
  }

  // Clients that have just been answered tend to come back at once, for any shard. So the next
  // batch waits a moment for them, and for those of other shards' batches that are about to end.
  // Otherwise most requests just miss a batch, and there are up to twice the commits.
  void EndLatest(Queue& queue) {
    const Time now = Now();
    const std::size_t answered = std::exchange(queue.latest, nullptr)->tasks.size();
    queue.last_took = now - queue.started;
    const Time::duration moment = queue.last_took / 2;
    returns_ = std::max(now <= returns_end_ ? returns_ : 0, arrivals_) + answered;
    returns_end_ = now + std::min(moment, kMostPatience);

    std::uint64_t expected = returns_;
    Time last_answer = now;
    for (const auto& [shard, other] : queues_) {
      const Time likely_end = other.started + other.last_took;
      if (other.latest == nullptr || now >= other.due || likely_end > now + moment) continue;
      expected += other.latest->tasks.size();
      last_answer = std::max(last_answer, likely_end);
    }
    queue.expected = answered < kTasksWorthAwaiting ? 0 : expected;
    queue.due = std::min(queue.due, last_answer + moment);
    if (queue.next) queue.next->wake_leader.notify_one();
  }

  std::shared_ptr<Batch> Start(Queue& queue) {
    if (queue.latest != nullptr && queue.rows < kBatchRows) {
      queue.latest->is_overdue = true;
      ++overdue_;
    }
    queue.latest = queue.next.get();
    queue.started = Now();
    queue.due = queue.started + std::clamp(3 * queue.last_took, kLeastPatience, kMostPatience);
    queue.expected = UINT64_MAX;
    queue.rows = 0;
    return std::exchange(queue.next, nullptr);
  }

  // Stays with the task at `index` through every halving. It leads wherever that comes first.
  void Finish(std::shared_ptr<Batch> batch, std::size_t index, Queue& queue, Executor execute) {
    while (true) {
      if (index == 0) Lead(*batch, queue, execute);
      if (batch->end.get() == BatchEnd::kDone) return;
      const std::size_t half = batch->halves[0]->tasks.size();
      batch = batch->halves[index < half ? 0 : 1];
      if (index >= half) index -= half;
    }
  }

  void Lead(Batch& batch, Queue& queue, Executor execute) {
    const BatchEnd end = execute(batch.tasks);
    {
      const std::lock_guard lock(mutex_);
      if (batch.is_overdue) --overdue_;
      if (queue.latest == &batch) EndLatest(queue);
    }
    if (end == BatchEnd::kHalve) {
      const auto middle = batch.tasks.begin() + std::ssize(batch.tasks) / 2;
      batch.halves = {std::make_shared<Batch>(), std::make_shared<Batch>()};
      batch.halves[0]->tasks.assign(batch.tasks.begin(), middle);
      batch.halves[1]->tasks.assign(middle, batch.tasks.end());
    }
    batch.ending.set_value(end);
  }

  std::atomic<int> overdue_ = 0;
  std::mutex mutex_;
  std::uint64_t arrivals_ = 0;
  // What `arrivals_` will be once those who were answered are back, if they come by that time.
  std::uint64_t returns_ = 0;
  Time returns_end_;
  std::map<std::optional<ShardKey>, Queue> queues_;
};

}  // namespace sheaf::engine::mongo
