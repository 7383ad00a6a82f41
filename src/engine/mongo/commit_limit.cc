#include "engine/mongo/commit_limit.h"

#include <algorithm>
#include <cstdint>

namespace sheaf::engine::mongo {
namespace {

// A transaction may dirty 15% of the cache, and each byte lies there twice: once in the oplog.
constexpr std::size_t kCachePerByte = 15;
// MongoDB takes no smaller one.
constexpr std::size_t kLeastCacheBytes = 256'000'000;
constexpr std::size_t kAssumedCacheBytes = limits::kGiB;
constexpr std::chrono::seconds kBetweenInquiries{60};

Result<std::size_t> CacheOf(Cluster& replica_set) {
  SHEAF_ASSIGN(const Document reply,
               replica_set.RunOnce(Document().Int("serverStatus", 1), DefaultDeadline(), "admin"));
  const Field bytes = Field(reply)["wiredTiger"]["cache"]["maximum bytes configured"];
  if (!bytes) return Fail(Code::kNotFound);
  return bytes.number();
}

}  // namespace

Status CommitLimit::Check(std::size_t bytes) {
  if (bytes <= kLeastCacheBytes / kCachePerByte) return {};
  const std::lock_guard lock(mutex_);
  if (Now() >= known_until_) {
    if (const Result<std::size_t> smallest = SmallestCache()) cache_bytes_ = *smallest;
    known_until_ = Now() + kBetweenInquiries;
  }
  const std::size_t limit = cache_bytes_.value_or(kAssumedCacheBytes) / kCachePerByte;
  if (bytes <= limit) return {};
  return Fail(Code::kTooLarge,
              "the transaction writes {} bytes and this cluster's limit is {}, which is 1/{} of "
              "MongoDB's smallest cache. Nothing was written. Write less at once, or {}",
              bytes, limit, kCachePerByte,
              cache_bytes_ ? "raise wiredTigerCacheSizeGB on every shard"
                           : "let Sheaf measure the cache, which counts as 1 GiB until then: make "
                             "the URI's user on each shard too, with the role clusterMonitor");
}

// No router passes this question on.
Result<std::size_t> CommitLimit::SmallestCache() {
  if (topology_ == Topology::kReplicaSet) return CacheOf(cluster_);
  Document find;
  find.Text("find", "shards").Int("batchSize", INT32_MAX).Flag("singleBatch", true);
  SHEAF_ASSIGN(const Document shards, cluster_.RunOnce(find, DefaultDeadline(), "config"));
  std::size_t smallest = SIZE_MAX;
  for (const Field& shard : BatchOf(shards)) {
    const std::string_view address = shard["host"].text();  // The set's name, '/' and its members.
    SHEAF_ASSIGN(const auto members, cluster_.OpenAt(address.substr(address.find('/') + 1)));
    SHEAF_ASSIGN(const std::size_t bytes, CacheOf(*members));
    smallest = std::min(smallest, bytes);
  }
  return smallest;
}

}  // namespace sheaf::engine::mongo
