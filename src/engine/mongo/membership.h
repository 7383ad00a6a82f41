#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "base/thread_pool.h"
#include "engine/engine.h"
#include "engine/mongo/fence.h"
#include "engine/mongo/format_mark.h"

// The servers of a cluster share one document. Each rewrites its own entry there several times a
// second, in a heartbeat, which renews its lease and shows it the others. The gate rests on that,
// so passing costs no round trip. The invariants:
//
// 1. A server admits holders, and lets them use what they read, only within its lease. That ends
//    before its entry is removed, as long as one of its two clocks keeps roughly the right rate.
// 2. At most one server is the closer, and each closing has a new epoch. The closer goes ahead once
//    every listed server has reported that epoch as `seen`.
// 3. A server reports an epoch only when it has no holders. It admits more only when that closing
//    is over, and begins an epoch of its gate first, which ends what was cached.
// 4. A server whose lease has ended may be *evicted*, which is final. Any server then revokes its
//    fences, and only after that removes its entry. So no commit of its can follow the removal,
//    whatever the clocks say. A server that finds itself evicted fails its holders, waits them out,
//    and joins again under a new id.
// 5. A server reads the format mark each time that it has joined, before it admits anyone.
// 6. A commit whose outcome is unknown counts as a holder until its fence has been revoked, and a
//    closing of this server's does not end before that.
namespace sheaf::engine::mongo {

// Commands on that document. `change` holds the members of a findAndModify.
Document FindMembers();
Document ChangeMembers(const Document& change);

class Membership final : public Gate {
 public:
  Membership(Cluster& cluster, FormatMark& mark, const Clock& clock);
  ~Membership() override;

  ProcessId id() const;
  // Whether it has the lowest id of the servers that are not late.
  bool is_leader() const;
  Result<std::vector<ProcessId>> Others();

  // Waits until the lease is good. Fails if this server is no longer `id`.
  Status AwaitLease(ProcessId id);

  // Waits for a heartbeat that proves that this server, as `id`, had not been evicted at the call.
  Status Confirm(ProcessId id);

  // Revokes, in the background, the fence of a commit whose outcome is unknown. Call it before
  // leaving the gate.
  void FenceUnknownCommit(const Fence& fence);

  // The time, raised past `above` and this server's earlier stamps. Its low bits are a number that
  // no other listed server has.
  Nanos Stamp(Nanos above);

 private:
  bool TryEnter() override;
  Status Enter(SessionMode mode) override;
  Status EnterAlone() override;
  void Leave(bool closed) override;

  void Run();
  Document NextHeartbeat();
  void Learn(Field shared, Time sent, std::int64_t claim);
  void AbortTransactionsOfLateServers(Field shared);
  void StartRevocations(Field shared);
  void Revoke(const std::string& prefix, std::function<void()> then);
  void RevokeStrayFences();
  void RemoveEntry(ProcessId id);
  void ReleaseHolder();
  void EndClosing();
  void Admit();
  void BeatSoon();
  bool HasLease() const;
  bool IsRemoved(ProcessId id) const;
  Failure Unavailable() const;

  Cluster& cluster_;
  FormatMark& mark_;
  const Clock& clock_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable heartbeat_due_;
  bool heartbeat_requested_ = false;
  std::atomic<bool> stopping_ = false;

  enum class MemberState : std::uint8_t { kJoining, kMember, kRemoved };
  MemberState member_state_ = MemberState::kJoining;
  ProcessId id_;
  std::int64_t joined_ = 0;  // The heartbeat that made its entry.
  std::int64_t heartbeats_ = 0;
  std::int64_t heartbeats_confirmed_ = 0;
  Time lease_end_ = Now();
  std::chrono::system_clock::time_point beat_sent_by_day_;
  std::chrono::system_clock::time_point lease_end_by_day_;
  Time epoch_began_ = Now();
  std::string heartbeat_error_;  // Why the last heartbeat failed.

  bool has_lowest_id_ = false;
  bool is_open_ = false;
  int holders_ = 0;
  int waiting_ = 0;
  std::uint64_t admissions_ = 0;
  std::int64_t epoch_ = 0;  // The last that was announced.
  std::int64_t seen_ = 0;

  std::int64_t claim_ = 0;  // Names this server's wish to close the gate; 0 if it has none.
  bool is_closer_ = false;
  bool has_closer_left_ = false;

  std::int64_t slot_ = 0;
  Nanos last_stamp_ = 0;

  struct Renewal {
    std::int64_t beat = -1;
    Time noticed;
  };
  std::map<ProcessId, Renewal> renewals_;  // The latest of each listed server.
  std::set<ProcessId> late_servers_;
  std::set<std::string> unsettled_;  // The ids of the fences of unknown commits.
  std::set<std::string> revoking_;   // The prefixes for which a revocation is under way.

  std::optional<ThreadPool> fencer_{4};
  std::thread thread_;
};

}  // namespace sheaf::engine::mongo
