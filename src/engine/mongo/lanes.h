#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "engine/mongo/membership.h"
#include "engine/mongo/shard_map.h"

namespace sheaf::engine::mongo {

// A MongoDB session that runs one batch at a time. It has a fence of its own on each shard that it
// writes, so that a fence adds neither a conflict nor a shard to a transaction.
struct Lane {
  explicit Lane(Cluster& cluster) : session(cluster) {}

  ClusterSession session;
  std::string id;
  ProcessId owner = 0;               // Of the fences.
  std::map<ShardKey, Fence> fences;  // By their shards' anchors.
  Time last_used;
};

// This server's lanes: as many as it has lately needed at once.
//
// A shard keeps a transaction open for a minute if its router or its server dies, and meanwhile its
// documents cannot be written nor any chunk moved. So a lane that loses touch with a transaction is
// closed, and the transaction is aborted through any router. The other servers do the same for all
// the lanes of one that falls silent. Safe to use from any thread.
class Lanes {
 public:
  struct Release {
    Lanes* lanes;
    void operator()(Lane* lane) const { lanes->GiveBack(std::unique_ptr<Lane>(lane)); }
  };
  // Letting go aborts the lane's open transaction.
  using Hold = std::unique_ptr<Lane, Release>;

  Lanes(Cluster& cluster, Membership& membership, Topology topology);

  const ShardMap& shards() const { return shards_; }

  Result<Hold> Take();

  // The lane's fence on the shard of `key`, as the server `process`. It is made if need be, so call
  // this before the transaction's first command.
  Result<Fence> FenceOf(Lane& lane, ProcessId process, const ShardKey& key);
  // The lane does not use that fence again.
  void Retire(Lane& lane, const Fence& fence);

  // ClusterSession::ReadLatest on a lane, with and without retries.
  Result<Document> ReadLatest(const Document& find);
  Result<Document> ReadLatestOnce(const Document& find);

 private:
  void GiveBack(std::unique_ptr<Lane> lane);
  // Needs the mutex.
  void RetireFences(Lane& lane, bool only_misplaced);

  void AbortBrokenSessions(const std::stop_token& stop);
  void Maintain(const std::stop_token& stop);

  Cluster& cluster_;
  Membership& membership_;
  ShardMap shards_;
  std::atomic<std::uint64_t> fences_made_ = 0;

  std::mutex mutex_;
  std::deque<std::unique_ptr<Lane>> idle_;  // In order of their last use.
  std::vector<Fence> retired_;
  // Sessions to abort, and when MongoDB will have done so itself. They stay listed until then.
  std::multimap<std::string, Time> broken_;
  std::condition_variable_any has_broken_;

  std::jthread aborter_;
  std::jthread maintainer_;
};

}  // namespace sheaf::engine::mongo
