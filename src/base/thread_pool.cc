#include "base/thread_pool.h"

#include <sched.h>

#include <algorithm>
#include <fstream>

namespace sheaf {

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::Submit(Job job) {
  {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    if (jobs_.size() > idle_ && threads_.size() < max_threads_ && !stopping_) {
      threads_.emplace_back(&ThreadPool::Work, this, threads_.size());
    }
  }
  wake_.notify_one();
}

void ThreadPool::Work(std::size_t thread) {
  std::unique_lock lock(mutex_);
  while (true) {
    ++idle_;
    wake_.wait(lock, [this] { return stopping_ || !jobs_.empty(); });
    --idle_;
    if (jobs_.empty()) return;
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    lock.unlock();
    job(thread);
    job = nullptr;
    lock.lock();
  }
}

std::size_t UsableCpus() {
  cpu_set_t mask;
  std::size_t cpus = sched_getaffinity(0, sizeof mask, &mask) == 0
                         ? CPU_COUNT(&mask)
                         : std::thread::hardware_concurrency();
  // "<quota> <period>", or "max <period>" when there is no quota.
  std::ifstream cpu_max("/sys/fs/cgroup/cpu.max");
  if (std::size_t quota = 0, period = 0; cpu_max >> quota >> period && period > 0) {
    cpus = std::min(cpus, (quota + period - 1) / period);
  }
  return std::max<std::size_t>(cpus, 1);
}

}  // namespace sheaf
