// The part of Membership that aborts, fences and removes what silent servers and unknown commits
// have left.

#include "engine/mongo/membership.h"
#include "engine/mongo/server_list.h"

namespace sheaf::engine::mongo {

// Silence is measured on this server's steady clock alone, so no two clocks need agree.
void Membership::WatchPeers(Field shared, Time sent) {
  std::map<ProcessId, Peer> peers;
  for (const Field& server : shared["members"].Elements()) {
    const auto id = static_cast<ProcessId>(server["id"].number());
    Peer& peer = peers[id] = peers_[id];
    if (const std::int64_t beat = server["beat"].number(); beat != peer.beat) {
      peer = {.beat = beat, .since = server["since"].number(), .noticed = Now()};
    }
    peer.silence = sent - peer.noticed;
    if (peer.silence < kLate || sent < peer.next_abort) continue;
    // A dead server's open transactions would block their groups for a minute. A server that was
    // only slow retries the aborted ones.
    peer.next_abort = Time::max();
    fencer_->Submit([this, id, sessions = SessionsOf(server)](std::size_t) {
      if (!stopping_) std::ignore = cluster_.AbortTransactions(sessions);
      const std::lock_guard lock(mutex_);
      if (const auto late = peers_.find(id); late != peers_.end()) {
        late->second.next_abort = Now() + kBetweenAborts;
      }
    });
  }
  peers_ = std::move(peers);
}

// Each heartbeat restarts the revocations that failed.
void Membership::StartRevocations(Field shared) {
  for (const Field& server : shared["members"].Elements()) {
    if (!server["evicted"] || cluster_.time() <= server["horizon"].number()) continue;
    const auto id = static_cast<ProcessId>(server["id"].number());
    Revoke(FencePrefix(id), [this, id] { RemoveEntry(id); });
  }
  for (const auto& commits : unsettled_) {
    Revoke(commits.first, [this, fence = commits.first] {
      // An announcement takes the mutex when it ends.
      decltype(unsettled_)::node_type ended;
      const std::lock_guard lock(mutex_);
      ended = unsettled_.extract(fence);
      ReleaseHolder();
    });
  }
}

// Runs `then`, without the mutex, if it succeeds.
void Membership::Revoke(const std::string& prefix, std::function<void()> then) {
  if (!revoking_.insert(prefix).second) return;
  fencer_->Submit([this, prefix, then = std::move(then)](std::size_t) {
    const bool is_revoked = !stopping_ && RevokeFences(cluster_, prefix);
    if (is_revoked) then();
    const std::lock_guard lock(mutex_);
    revoking_.erase(prefix);
    if (is_revoked) BeatSoon();
  });
}

// A fence whose creation arrived after its server's removal was never used, and nobody owns it.
void Membership::RevokeStrayFences() {
  Result<std::vector<ProcessId>> listed = Others();
  if (!listed) return;
  listed->push_back(id());
  Result<std::set<ProcessId>> owners = OtherFenceOwners(cluster_, *listed);
  if (!owners || owners->empty()) return;
  listed = Others();
  if (!listed) return;
  for (const ProcessId newcomer : *listed) owners->erase(newcomer);
  for (const ProcessId owner : *owners) std::ignore = RevokeFences(cluster_, FencePrefix(owner));
}

void Membership::RemoveEntry(ProcessId id) {
  Document change;
  change.Object("$pull",
                Document().Object("members", Document().Int("id", static_cast<std::int64_t>(id))));
  {
    const std::lock_guard lock(mutex_);
    change.Object("$max", Document().Int("stamp", last_stamp_));
  }
  std::ignore = cluster_.RunOnce(ChangeMembers(Document().Object("update", change)),
                                 Now() + kHeartbeatTimeout);
}

}  // namespace sheaf::engine::mongo
