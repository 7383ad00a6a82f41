#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "engine/mongo/cluster.h"
#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {

// Says which groups share a shard. It may be out of date, so only speed may depend on it.
class ShardMap {
 public:
  // Until it has read the chunks of a sharded cluster, each place counts as a shard.
  ShardMap(Cluster& cluster, Topology topology);

  // A shard's *anchor* is the lowest shard key that it owns. Safe to call from any thread.
  ShardKey AnchorOf(const ShardKey& key) const;

  // The anchor of the shard that holds all of `keys`. Nullopt if they lie on several, or if the
  // chunks cannot be read.
  template <typename Keys>
  std::optional<ShardKey> CommonShard(const Keys& keys) const {
    if (!follows_chunks_) return std::nullopt;
    std::optional<ShardKey> common;
    for (const std::string_view key : keys) {
      ShardKey anchor = AnchorOf(ShardKeyOf(key));
      if (common && common != anchor) return std::nullopt;
      common = std::move(anchor);
    }
    return common;
  }

  // Reads the chunks if they have changed. One thread at a time may call it.
  void Refresh();

 private:
  Status ReadChunks();

  Cluster& cluster_;
  std::atomic<bool> follows_chunks_;
  Document version_;  // Of the chunk that changed last.

  mutable std::mutex mutex_;
  std::map<ShardKey, ShardKey> anchors_;  // By the start of each chunk.
};

}  // namespace sheaf::engine::mongo
