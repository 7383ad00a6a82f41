#pragma once

#include <chrono>
#include <stop_token>
#include <thread>
#include <vector>

#include "base/cancellation.h"
#include "store/jobs/job.h"

namespace sheaf::store {

// Runs every job on a thread of its own, so that none waits for another, until it is destroyed.
class JobRunner {
 public:
  // A job that has nothing to do looks again after `period`.
  explicit JobRunner(Store& store, std::chrono::milliseconds period = std::chrono::seconds(1));
  ~JobRunner();

 private:
  void Run(Job& job, const std::stop_token& stop);

  Store& store_;
  const Job::Duration period_;
  Cancellation cancellation_;
  const std::vector<std::unique_ptr<Job>> jobs_ = MakeJobs();
  std::vector<std::jthread> threads_;
};

}  // namespace sheaf::store
