#include "store/jobs/job_runner.h"

#include <algorithm>

#include "base/log.h"

namespace sheaf::store {
namespace {

constexpr int kLongestBackoffPeriods = 32;

}  // namespace

std::vector<std::unique_ptr<Job>> MakeJobs() {
  std::vector<std::unique_ptr<Job>> jobs;
  for (const auto make :
       {MakeSurveyJob, MakeExpiryJob, MakeGarbageJob, MakeUploadJob, MakeMomentJob, MakeTokenJob,
        MakeRetentionJob, MakeTrimJob, MakeIndexBuildJob, MakeIndexClearJob, MakeCompactionJob,
        MakeRegionJob, MakeDroppedJob, MakeAttachedJob, MakeOrphanJob, MakeCopyJob}) {
    jobs.push_back(make());
  }
  return jobs;
}

JobRunner::JobRunner(Store& store, std::chrono::milliseconds period)
    : store_(store), period_(period) {
  for (const std::unique_ptr<Job>& job : jobs_) {
    threads_.emplace_back([this, &job](const std::stop_token& stop) { Run(*job, stop); });
  }
}

JobRunner::~JobRunner() {
  for (std::jthread& thread : threads_) thread.request_stop();
  cancellation_.Raise(Cancellation::Reason::kServerStops);
  store_.engine().CancelReclaims();
}

void JobRunner::Run(Job& job, const std::stop_token& stop) {
  Session session(store_, engine::SessionMode::kBackground);
  session.SetCancellation(&cancellation_);
  int backoff = 1;
  for (Job::Duration pause = period_; job.alarm(store_).Pause(pause, stop);) {
    pause = period_;
    if (job.owner() == Job::Owner::kLeader && !store_.engine().is_leader()) continue;
    const Result<Job::Progress> progress = job.Step(session);
    if (progress) {
      pause = progress->has_more ? progress->rest : std::max(progress->rest, period_);
      backoff = 1;
    } else if (!stop.stop_requested()) {
      LogError(fmt::format("{} failed, and will be tried again: {}", job.name(),
                           progress.error().detail));
      pause = backoff * period_;
      backoff = std::min(2 * backoff, kLongestBackoffPeriods);
    }
  }
}

}  // namespace sheaf::store
