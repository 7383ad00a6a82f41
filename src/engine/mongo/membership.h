#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <thread>

#include "base/thread_pool.h"
#include "engine/engine.h"
#include "engine/mongo/fence.h"
#include "engine/mongo/format_mark.h"
#include "engine/mongo/settlement.h"

// The servers of a cluster share one document. Each rewrites its own entry there several times a
// second, in a heartbeat, which shows it the others. The gate rests on that, so passing costs no
// round trip. Clocks only decide when a silent server is given up, and no invariant rests on one:
//
// 1. At most one server is the closer, and each closing has a new epoch. The closer goes ahead once
//    every listed server has reported that epoch as `seen`.
// 2. A server reports an epoch only when it has no holders. It admits more only when that closing
//    is over, and begins an epoch of its gate first, which ends what was cached.
// 3. A silent server may be *evicted*, which is final. Any server then revokes its fences, and only
//    after that removes its entry. So no commit of its can follow the removal. A server that finds
//    itself evicted fails its holders, waits them out, and joins again under a new id.
// 4. An entry has a *horizon*, a cluster time. It is removed only once every shard has passed that.
//    So a read whose reply is from no later than the horizon took place while its server was
//    listed. A server uses any other read only once a later heartbeat has found it listed.
// 5. A server reads the format mark each time that it has joined, before it admits anyone.
// 6. A commit whose outcome is unknown counts as a holder until its fence has been revoked, and a
//    closing of this server's does not end before that.
// 7. An entry's `since` is a heartbeat whose reply its server had taken in before it began any of
//    the transactions that it still runs.
namespace sheaf::engine::mongo {

class Membership final : public Gate {
 public:
  // Counts a transaction as running, from before its first read.
  class RunningTransaction {
   public:
    explicit RunningTransaction(Membership& membership);
    RunningTransaction(const RunningTransaction&) = delete;
    ~RunningTransaction();

   private:
    Membership& membership_;
    std::multiset<std::int64_t>::iterator entry_;
  };

  // Holds this server's floor for an announced transaction, from before its first such stamp.
  class Announcement {
   public:
    explicit Announcement(Membership& membership);
    Announcement(const Announcement&) = delete;
    ~Announcement();

    void Add(const Topic& topic) { MergeTopic(topics_, topic); }
    // Waits until the server, as `id`, may commit the stamps given out so far. It seldom has to.
    Status CoverStamps(ProcessId id);

   private:
    Membership& membership_;
    Settlement::Floor floor_;
    std::vector<Topic> topics_;
  };

  Membership(Cluster& cluster, FormatMark& mark, const Clock& clock);
  ~Membership() override;

  ProcessId id() const;
  // Whether it has the lowest id of the servers that are not late.
  bool is_leader() const;
  Result<std::vector<ProcessId>> Others();

  // Proves that this server, as `id`, was listed during the reads that have returned so far.
  // It seldom has to wait.
  Status ConfirmReads(ProcessId id);

  // Waits for a heartbeat that proves that this server, as `id`, had not been evicted at the call.
  Status Confirm(ProcessId id);

  // Revokes, in the background, the fence of a commit whose outcome is unknown. Call it before
  // leaving the gate. The commit's announcement, which may be null, lasts until then.
  void FenceUnknownCommit(const Fence& fence, std::unique_ptr<Announcement> announcement);

  // Waits until every transaction that any server was running at the call has ended or is fenced,
  // and no server can give out a stamp at or below `stamp`.
  Status AwaitRunningTransactions(Nanos stamp, const std::stop_token& stop);

  // The others abort the transactions of the listed sessions if this server falls silent.
  void ListSession(const std::string& session);
  void UnlistSession(const std::string& session);

  // The time, raised past `above` and this server's earlier stamps. Its low bits are a number that
  // no other listed server has.
  Nanos Stamp(Nanos above);

  // As the Engine's.
  Nanos SettledStamp() const { return settlement_.settled(); }
  std::unique_ptr<Watch> WatchStamp(Nanos stamp);
  std::unique_ptr<Watch> WatchTopic(const Topic& topic);

 private:
  bool TryEnter() override;
  Status Enter(SessionMode mode) override;
  Status EnterAlone() override;
  void Leave(bool closed) override;

  void Run();
  Time::duration TimeToNextHeartbeat() const;
  Document NextHeartbeat();
  void Learn(Field shared, Time sent, std::int64_t claim);
  void WatchPeers(Field shared, Time sent);
  void StartRevocations(Field shared);
  void Revoke(const std::string& prefix, std::function<void()> then);
  void RevokeStrayFences();
  void RemoveEntry(ProcessId id);
  void ReleaseHolder();
  void EndClosing();
  void Admit();
  void BeatSoon();
  bool IsInTouch() const;
  bool IsRemoved(ProcessId id) const;
  Failure Unavailable() const;

  Cluster& cluster_;
  FormatMark& mark_;
  const Clock& clock_;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::condition_variable heartbeat_due_;
  bool heartbeat_requested_ = false;
  std::atomic<bool> stopping_ = false;

  enum class MemberState : std::uint8_t { kJoining, kMember, kRemoved };
  MemberState member_state_ = MemberState::kJoining;
  ProcessId id_;
  std::int64_t joined_ = 0;  // The heartbeat that made its entry.
  std::int64_t heartbeats_ = 0;
  std::int64_t heartbeats_confirmed_ = 0;
  Time in_touch_since_ = Now();
  Time in_touch_until_ = Now();
  std::int64_t horizon_ = 0;
  std::string heartbeat_error_;  // Why the last heartbeat failed.

  bool has_closer_ = false;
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
  Settlement settlement_;

  // A listed server, this one included, as the last reply showed it.
  struct Peer {
    std::int64_t beat = -1;
    std::int64_t since = 0;
    Time noticed;               // When that heartbeat was first seen.
    Time::duration silence{0};  // How long it has surely been the last.
    Time next_abort;
  };
  std::map<ProcessId, Peer> peers_;
  std::multiset<std::int64_t> running_;  // For each transaction, the last heartbeat before it.
  std::multiset<std::string> sessions_;
  // The ids of the fences of unknown commits, and what those announced.
  std::map<std::string, std::vector<std::unique_ptr<Announcement>>> unsettled_;
  std::set<std::string> revoking_;  // The prefixes for which a revocation is under way.

  std::optional<ThreadPool> fencer_{4};
  std::thread thread_;
};

}  // namespace sheaf::engine::mongo
