#include "serve/scheduler.h"

#include <algorithm>
#include <utility>

namespace sheaf::serve {
namespace {

constexpr std::size_t kFreeThreadsPerTaken = 3;

}  // namespace

Scheduler::~Scheduler() {
  {
    std::unique_lock lock(mutex_);
    drained_.wait(lock, [this] { return queues_.empty(); });
    is_stopping_ = true;
    for (Worker& worker : workers_) worker.wake.notify_one();
  }
  for (Worker& worker : workers_) worker.thread.join();
}

Status Scheduler::HasRoom(std::string_view table) {
  const std::lock_guard lock(mutex_);
  const auto queue = queues_.find(table);
  if (queue == queues_.end() || queue->second.tasks.size() < limits_.queued_per_table) return {};
  return Fail(Code::kUnavailable,
              "{} requests of this kind are waiting already for this table; try again",
              limits_.queued_per_table);
}

void Scheduler::Submit(std::string_view table, Task task) {
  std::unique_lock lock(mutex_);
  auto queue = queues_.find(table);
  if (queue == queues_.end()) queue = queues_.emplace(table, Queue()).first;
  if (queue->second.tasks.empty()) rotation_.push_back(queue);
  queue->second.tasks.push_back(std::move(task));
  Dispatch(std::move(lock));
}

void Scheduler::BeginWait() {
  std::unique_lock lock(mutex_);
  --turns_taken_;
  Dispatch(std::move(lock));
}

void Scheduler::EndWait() {
  const std::lock_guard lock(mutex_);
  ++turns_taken_;
}

void Scheduler::Dispatch(std::unique_lock<std::mutex> lock) {
  std::vector<Worker*> started;
  while (std::cmp_less(turns_taken_, limits_.turns)) {
    const std::size_t free_threads = limits_.threads - workers_.size() + idle_.size();
    if (free_threads == 0) break;
    const auto next = std::ranges::find_if(rotation_, [&](Queues::iterator queue) {
      return queue->second.threads * kFreeThreadsPerTaken < free_threads;
    });
    if (next == rotation_.end()) break;

    Queue& queue = (*next)->second;
    Worker& worker = IdleWorker();
    worker.queue = *next;
    worker.task = std::move(queue.tasks.front());
    queue.tasks.pop_front();
    ++queue.threads;
    ++turns_taken_;
    if (queue.tasks.empty()) {
      rotation_.erase(next);
    } else {
      rotation_.splice(rotation_.end(), rotation_, next);
    }
    started.push_back(&worker);
  }
  // A worker that was woken under the mutex would at once sleep again, to wait for that.
  lock.unlock();
  for (Worker* worker : started) worker->wake.notify_one();
}

Scheduler::Worker& Scheduler::IdleWorker() {
  if (idle_.empty()) {
    Worker& worker = workers_.emplace_back();
    worker.thread = std::thread(&Scheduler::Work, this, std::ref(worker), workers_.size() - 1);
    return worker;
  }
  Worker& worker = *idle_.back();
  idle_.pop_back();
  return worker;
}

void Scheduler::Work(Worker& worker, std::size_t index) {
  while (true) {
    std::unique_lock lock(mutex_);
    worker.wake.wait(lock, [&] { return worker.task != nullptr || is_stopping_; });
    if (worker.task == nullptr) return;
    lock.unlock();
    std::exchange(worker.task, nullptr)(index);
    lock.lock();

    --turns_taken_;
    Queue& queue = worker.queue->second;
    if (--queue.threads == 0 && queue.tasks.empty()) queues_.erase(worker.queue);
    if (queues_.empty()) drained_.notify_all();
    idle_.push_back(&worker);
    Dispatch(std::move(lock));
  }
}

}  // namespace sheaf::serve
