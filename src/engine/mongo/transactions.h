#pragma once

#include <array>
#include <atomic>

#include "engine/mongo/attempt.h"
#include "engine/mongo/batcher.h"
#include "engine/mongo/group_queue.h"

namespace sheaf::engine::mongo {

// Runs this server's transactions. A commit is what costs, so they share as few as they can:
//
// 1. The requests that wait for the same groups become one WorkUnit.
// 2. The small units that wait for the same shard become one Attempt. Those that span shards, and
//    so need two-phase commit, share attempts only with one another.
// 3. An attempt that surely failed is halved, until the unit that caused that is alone. That one is
//    retried until its deadline, and its groups stay out of batches for a while.
// 4. An attempt whose outcome is unknown is never repeated. Each request that it ran is told so.
//
// Safe to use from any thread.
class Transactions {
 public:
  Transactions(Cluster& cluster, Membership& membership, Lanes& lanes, Topology topology);

  // Returns once `request` has its outcome.
  void Run(Request& request, WaitObserver* waits);

 private:
  void Execute(std::span<Request* const> requests, WaitObserver* waits);
  void Try(WorkUnit& unit, WaitObserver* waits);
  BatchEnd RunBatch(std::span<WorkUnit* const> units);
  std::atomic<Time>& ContendedUntil(std::string_view group);

  GuardCollector collector_;
  CommitLimit limit_;
  const Attempt::Services services_;
  GroupQueue queue_;
  Batcher<WorkUnit> batcher_;
  std::array<std::atomic<Time>, 4096> contended_until_{};  // By the hash of a group.
};

}  // namespace sheaf::engine::mongo
