#pragma once

#include <cstddef>
#include <mutex>
#include <optional>

#include "engine/mongo/cluster.h"

namespace sheaf::engine::mongo {

// How much one transaction may write. MongoDB must hold it in the part of its cache that may be
// dirty, so the limit follows the smallest cache of any shard. Safe to use from any thread.
class CommitLimit {
 public:
  CommitLimit(Cluster& cluster, Topology topology) : cluster_(cluster), topology_(topology) {}

  // Fails with kTooLarge. Only a size that some cache could not take makes it ask the shards.
  // Until they have all told, the cache counts as 1 GiB.
  Status Check(std::size_t bytes);

 private:
  Result<std::size_t> SmallestCache();

  Cluster& cluster_;
  const Topology topology_;
  std::mutex mutex_;
  std::optional<std::size_t> cache_bytes_;
  Time known_until_;
};

}  // namespace sheaf::engine::mongo
