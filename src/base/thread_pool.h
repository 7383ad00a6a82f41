#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace sheaf {

// Threads for work that may wait. A thread starts only when all others are busy, so a long job
// delays no other until `max_threads` run at once. Safe to use from any thread.
class ThreadPool {
 public:
  // A job learns which thread runs it, from 0 to max_threads - 1, to find that thread's state.
  using Job = std::function<void(std::size_t thread)>;

  explicit ThreadPool(std::size_t max_threads) : max_threads_(max_threads) {}
  // Finishes every job first.
  ~ThreadPool();

  void Submit(Job job);

 private:
  void Work(std::size_t thread);

  const std::size_t max_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<Job> jobs_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool stopping_ = false;
};

// How many CPUs this process may use: its affinity mask, capped by its cgroup's quota.
std::size_t UsableCpus();

}  // namespace sheaf
