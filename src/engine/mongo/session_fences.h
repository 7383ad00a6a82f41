#pragma once

#include <optional>
#include <thread>

#include "engine/mongo/membership.h"
#include "engine/mongo/shard_map.h"

namespace sheaf::engine::mongo {

// This server's fences. Each MongoDB session has its own on each shard that it writes, so that a
// fence adds neither a conflict nor a shard to a transaction. Those that fall out of use are
// deleted. Safe to use from any thread.
class SessionFences {
 public:
  SessionFences(Cluster& cluster, Membership& membership, Topology topology);

  // The session's fence on the shard of `key`, if it has one as the server `process`.
  std::optional<Fence> Find(ProcessId process, const std::string& session, std::string_view key);
  // Makes it if need be. A transaction that has sent a command already cannot see a new one.
  Result<Fence> Obtain(ProcessId process, const std::string& session, std::string_view key);
  // It is not given out again.
  void Retire(const Fence& fence);

 private:
  struct Entry {
    Fence fence;
    Time last_used;
  };

  void Maintain(const std::stop_token& stop);
  void DeleteUnused();

  Cluster& cluster_;
  Membership& membership_;
  ShardMap shards_;

  std::mutex mutex_;
  std::map<std::tuple<ProcessId, std::string, ShardKey>, Entry> entries_;
  std::vector<Fence> retired_;
  std::atomic<std::uint64_t> made_ = 0;

  std::jthread thread_;
};

}  // namespace sheaf::engine::mongo
