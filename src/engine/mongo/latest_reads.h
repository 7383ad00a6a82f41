#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/mongo/cluster.h"
#include "engine/mongo/reads.h"

// Proving that a read is current takes a majority write on each shard concerned. So the reads that
// arrive while one is under way share the next. Both classes are safe to use from any thread.
namespace sheaf::engine::mongo {

// Linearizable reads of one row each.
class PointReads {
 public:
  explicit PointReads(Cluster& cluster) : cluster_(cluster) {}

  Result<bool> Get(std::string_view key, std::string& value);

  // Adds the row, and sets the guard of its group as it was no later than that. False if it
  // could not, which leaves both unchanged.
  bool TryWithGuard(std::string_view key, KnownRows& rows, std::optional<Nanos>& guard);

 private:
  struct Batch {
    std::vector<std::string> keys;
    KnownRows rows;
    Guards guards;
    bool is_done = false;
    std::condition_variable changed;
  };

  // The finished batch. It lacks the row if it failed, or its rows were too large for one reply.
  std::shared_ptr<const Batch> ReadInBatch(std::string_view key, bool with_guard);

  Cluster& cluster_;
  std::mutex mutex_;
  std::shared_ptr<Batch> gathering_;
  int under_way_ = 0;
};

// Finds a cluster time that is past every write acknowledged so far, through any mongos.
class TimeProbe {
 public:
  explicit TimeProbe(Cluster& cluster) : cluster_(cluster) {}

  Result<bson_value_t> Take();

 private:
  Result<bson_value_t> Probe();

  Cluster& cluster_;
  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_probing_ = false;
  std::uint64_t probes_finished_ = 0;
  Result<bson_value_t> last_;
};

}  // namespace sheaf::engine::mongo
