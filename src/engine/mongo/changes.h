#pragma once

#include <set>

#include "engine/mongo/fence.h"
#include "engine/mongo/reads.h"
#include "engine/pending_writes.h"

// The write commands of a transaction, in as few round trips and statements as they allow. Each
// function returns false if the fence is gone, and the transaction must then not commit.
namespace sheaf::engine::mongo {

// Rows to put unless they exist, by their keys: see Transaction::KeepImage.
using Images = std::map<std::string, std::string>;

struct Changes {
  const Fence* fence;  // Null if the transaction has written it already.
  const PendingWrites& writes;
  const Images& images;
  // Deleting one of these keys must fail if its row is newer than the transaction's snapshot.
  const std::set<std::string, std::less<>>& blind_deletes;
  // The groups whose guards get `stamp`, which no guard has had.
  const std::set<std::string_view>& guarded;
  Nanos stamp;
  // What the transaction has read.
  const KnownRows& rows;
  const Guards& guards;
};

Result<bool> WriteChanges(ClusterSession& session, const Changes& changes);

// Adds 1 to the stamp of each guard, which counts as 0 if it is absent.
Result<bool> ReserveGuards(ClusterSession& session, const Fence& fence, const Guards& guards);

}  // namespace sheaf::engine::mongo
