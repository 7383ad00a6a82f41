#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/result.h"
#include "base/waiting.h"

namespace sheaf::serve {

// Runs tasks that may wait, on threads of its own, and shares those between tables:
//
// 1. A task needs a *turn*, of which there are few. Tables get them in rotation, and each table's
//    tasks start in order.
// 2. A task that waits for another request, or for its client, gives up its turn. It takes one back
// at once when the
//    wait ends, even past the limit, since others may now be waiting for it.
// 3. A waiting task keeps its thread. A table gets another thread only while it has fewer than a
//    third as many as are free, so its waiters never take the last.
//
// Safe to use from any thread. Tasks report their waits to it as their WaitObserver.
class Scheduler final : public WaitObserver {
 public:
  struct Limits {
    std::size_t turns = 1;
    std::size_t threads = 1;
    std::size_t queued_per_table = 0;
  };
  // A task learns which thread runs it, from 0 to `threads` - 1, to find that thread's state.
  using Task = std::function<void(std::size_t thread)>;

  explicit Scheduler(const Limits& limits) : limits_(limits) {}
  // Finishes every task first.
  ~Scheduler() override;

  // kUnavailable if the table has its limit of tasks that have not started.
  Status HasRoom(std::string_view table);
  void Submit(std::string_view table, Task task);

  void BeginWait() override;
  void EndWait() override;

 private:
  struct Queue {
    std::deque<Task> tasks;
    std::size_t threads = 0;  // How many of its tasks have started and not ended.
  };
  using Queues = std::map<std::string, Queue, std::less<>>;

  struct Worker {
    Task task;  // Null while it is idle.
    Queues::iterator queue;
    std::condition_variable wake;
    std::thread thread;
  };

  void Dispatch(std::unique_lock<std::mutex> lock);
  Worker& IdleWorker();
  void Work(Worker& worker, std::size_t index);

  const Limits limits_;
  std::mutex mutex_;
  Queues queues_;
  std::list<Queues::iterator> rotation_;  // Those that have tasks to start.
  std::deque<Worker> workers_;
  std::vector<Worker*>
      idle_;  // The last to finish is the next to start, while its caches are warm.
  // The threads that help a task may report waits too, so this can fall below zero.
  std::ptrdiff_t turns_taken_ = 0;
  bool is_stopping_ = false;
  std::condition_variable drained_;
};

}  // namespace sheaf::serve
