#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "base/pause.h"
#include "store/store.h"

namespace sheaf::store {

// Work that no request waits for. It goes in bounded steps, each of which may be repeated, and
// what calls for a step is removed last. So it resumes after a crash, or in another process.
class Job {
 public:
  using Duration = std::chrono::nanoseconds;

  // Which of a store's processes runs it.
  enum class Owner : std::uint8_t {
    kLeader,
    kEachProcess,  // Each for what it left itself.
  };

  struct Progress {
    bool has_more = false;  // More is due already.
    Duration rest{0};       // The least pause that keeps the job within its share of a core.
    std::uint64_t rows_read = 0;
  };

  Job(std::string_view name, Owner owner) : name_(name), owner_(owner) {}
  virtual ~Job() = default;

  // Completes the sentence "... failed".
  std::string_view name() const { return name_; }
  Owner owner() const { return owner_; }

  // Does some of what is due. It logs a damaged row and passes over it, and it fails soon after
  // the session is cancelled.
  virtual Result<Progress> Step(Session& session) = 0;

  // What it sleeps on between steps.
  virtual Alarm& alarm(Store& /*store*/) { return alarm_; }

 private:
  Alarm alarm_;
  const std::string_view name_;
  const Owner owner_;
};

class Stopwatch {
 public:
  Job::Duration elapsed() const { return std::chrono::steady_clock::now() - start_; }

 private:
  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Finds the expiring items and the regions that earlier processes left.
std::unique_ptr<Job> MakeSurveyJob();
// Deletes expired items.
std::unique_ptr<Job> MakeExpiryJob();
// Frees dropped tables and unlinked bodies.
std::unique_ptr<Job> MakeGarbageJob();
// Hands dropped tables to the collector when their wait ends, or the disk is low.
std::unique_ptr<Job> MakeDroppedJob();
// Schedules the expiries and index builds of tables that were copied or brought back.
std::unique_ptr<Job> MakeAttachedJob();
// Frees the hidden tables that no process wants any more.
std::unique_ptr<Job> MakeOrphanJob();
// Fills the hidden tables of copies, and lets each appear.
std::unique_ptr<Job> MakeCopyJob();
// Frees the blocks of uploads that will never commit.
std::unique_ptr<Job> MakeUploadJob();
// Ends the moments that nobody reads any more, and frees their images.
std::unique_ptr<Job> MakeMomentJob();
// Frees expired idempotency records.
std::unique_ptr<Job> MakeTokenJob();
// Trims the records that have outlasted their streams' retention periods.
std::unique_ptr<Job> MakeRetentionJob();
// Frees the changes that have outlasted their feeds' time, and those of feeds that have ended.
std::unique_ptr<Job> MakeTrimJob();
// Has the engine rewrite ranges in which much was deleted.
std::unique_ptr<Job> MakeCompactionJob();
// Adds the entries of new indexes for the items that are older.
std::unique_ptr<Job> MakeIndexBuildJob();
// Deletes the entries of indexes that are gone.
std::unique_ptr<Job> MakeIndexClearJob();
// Splits and merges the regions of tables that were written.
std::unique_ptr<Job> MakeRegionJob();

// One of each.
std::vector<std::unique_ptr<Job>> MakeJobs();

}  // namespace sheaf::store
