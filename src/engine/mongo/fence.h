#pragma once

#include <set>

#include "engine/mongo/cluster.h"
#include "engine/mongo/layout.h"

// A commit may reach MongoDB any time after it was sent, so no wait proves that it has failed.
// Instead each transaction that writes also updates a *fence*, a document that belongs to its
// server, and commits only if that existed. MongoDB orders the two writes of that document: once a
// fence has been deleted, each transaction that used it has either committed or never will.
namespace sheaf::engine::mongo {

struct Fence {
  std::string id;
  ShardKey shard_key;
  std::string session;  // The UUID of the MongoDB session that uses it.
};

// What the ids of a server's fences start with.
std::string FencePrefix(ProcessId owner);

// It is sent only once, since a second copy could arrive late and bring a deleted fence back. So
// after a failure the fence may exist, and must not be used.
Status CreateFence(Cluster& cluster, ProcessId owner, const Fence& fence);

// The update statement for a transaction, which must abort unless it matches.
Document FenceUpdate(const Fence& fence);

// For fences that are no longer used. It gives up on one that a transaction holds.
Status DeleteFences(Cluster& cluster, std::span<const Fence> fences);

// Deletes the fences whose ids start with `prefix`, after asking MongoDB to abort the transactions
// that use them. If it succeeds, all that existed at the call are gone, and a majority of every
// shard has reached the cluster time of the call.
Status RevokeFences(Cluster& cluster, std::string_view prefix);

// Some servers that have fences and are not among `known`.
Result<std::set<ProcessId>> OtherFenceOwners(Cluster& cluster, std::span<const ProcessId> known);

}  // namespace sheaf::engine::mongo
