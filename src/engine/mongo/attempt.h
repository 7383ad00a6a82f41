#pragma once

#include <optional>
#include <set>

#include "engine/mongo/changes.h"
#include "engine/mongo/commit_limit.h"
#include "engine/mongo/guard_collector.h"
#include "engine/mongo/lanes.h"
#include "engine/mongo/reads.h"
#include "engine/mongo/work_unit.h"
#include "engine/pending_writes.h"

namespace sheaf::engine::mongo {

// One MongoDB transaction on one lane, in which the requests of some units run one after another.
// One find serves all their first reads. The invariants:
//
// 1. A request's writes join the attempt's only if its body succeeds. No outcome, not even a false
//    condition, counts unless the attempt then commits to a majority.
// 2. MongoDB gives snapshot isolation only: it notices two transactions only if they write one
//    document. So the attempt rewrites the guard of each named group that a request used, unless
//    that request only read one group and nothing else, which a snapshot already makes serial.
// 3. Each shard's snapshot starts when the transaction first reaches it. So a row outside a unit's
//    groups may look older than the guard that protects it. A unit may read such a row only if its
//    guards have not changed since before the transaction began. It may always write one, since
//    each such write is made to conflict with any newer version.
// 4. An attempt that writes anything also writes a fence; fence.h says why.
// 5. A request that would keep others waiting, by its size, its round trips or its running time, is
//    stopped and left for an attempt of its own.
class Attempt {
 public:
  struct Services {
    Cluster& cluster;
    Membership& membership;
    Lanes& lanes;
    GuardCollector& collector;
    CommitLimit& limit;
  };
  enum class Locking : std::uint8_t {
    kAtCommit,
    kFirst,  // It writes the guards first, so that others conflict with it and not it with them.
  };

  Attempt(const Services& services, std::span<WorkUnit* const> units);

  // Sets how many requests of each unit it has `taken`, and their outcomes, which hold only if it
  // succeeds. A lone unit's first request is taken, unless it turns out to read outside its groups.
  Status Run(Locking locking);

 private:
  class Step;

  Status Begin(Locking locking);
  Status Reserve();
  Status RunUnit(WorkUnit& unit);
  Status Commit();
  Status FillImages();
  Status RequireFence(Result<bool> has_matched);
  // Whether the unit's guards were as they are now before the transaction began.
  bool HasSteadyGuards(const WorkUnit& unit) const;
  bool KnowsOfRowIn(std::string_view group) const;
  void ReportVacatedGroups();

  const Services services_;
  const std::span<WorkUnit* const> units_;
  const ProcessId process_;
  std::optional<Membership::RunningTransaction> running_;
  std::unique_ptr<Membership::Announcement> announcement_;  // Null unless a request made one.
  Lanes::Hold lane_;
  Result<Fence> fence_;
  bool has_written_fence_ = false;
  const Finder find_;
  Status health_;  // A body may swallow a failure, so it is kept here.

  Guards guards_;
  std::optional<Guards> earlier_guards_;
  Nanos last_stamp_ = 0;
  std::set<std::string_view> guarded_;  // The groups whose guards it has to write.

  KnownRows stored_;
  PendingWrites writes_;
  Images images_;  // Until the commit, each holds the key of its row.
  std::set<std::string, std::less<>> blind_deletes_;
  std::size_t written_bytes_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace sheaf::engine::mongo
