#pragma once

#include <memory>
#include <mutex>
#include <optional>

#include "engine/mongo/group_queue.h"
#include "engine/mongo/membership.h"
#include "engine/mongo/reads.h"

namespace sheaf::engine::mongo {

// The rows that were read through Session::steady. Safe to use from any thread.
class SteadyCache {
 public:
  bool Get(std::string_view key, std::string& value);
  void Put(std::string_view key, std::string_view value);
  void Erase(std::string_view key);
  void Clear();

 private:
  std::mutex mutex_;
  std::map<std::string, std::string, std::less<>> rows_;
};

// Finds a cluster time that is past every write acknowledged so far, through any mongos. That takes
// a round trip to every shard, which those who ask at once share.
class TimeProbe {
 public:
  Result<bson_value_t> Take(Cluster& cluster);

 private:
  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_probing_ = false;
  std::uint64_t probes_finished_ = 0;
  Result<bson_value_t> last_;
};

// What the sessions of one process share.
struct Shared {
  Shared(std::unique_ptr<Cluster> opened, const Clock& clock)
      : cluster(std::move(opened)), membership(*cluster, clock, [this] { cache.Clear(); }) {}

  const std::unique_ptr<Cluster> cluster;
  SteadyCache cache;
  TimeProbe probe;
  GroupQueue queue;
  Membership membership;
};

std::unique_ptr<Session> OpenSession(Shared& shared, Pace pace);

}  // namespace sheaf::engine::mongo
