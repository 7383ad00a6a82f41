#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <thread>

#include "base/thread_pool.h"
#include "engine/engine.h"
#include "engine/mongo/format_mark.h"

// The servers of a cluster share one document. Each rewrites its own entry there several times a
// second, in a *beat*, which renews its lease and shows it the others. The gate rests on that, so
// passing costs no round trip. The invariants:
//
// 1. A server admits holders and commits only within its lease, less a margin.
// 2. At most one server is the closer, and each closing has a new epoch. The closer goes ahead once
//    every listed server has reported that epoch as `seen`.
// 3. A server reports an epoch only when it has no holders. It admits more only when that closing
//    is over, and empties its cache first.
// 4. An entry is removed only after its lease has ended. A server that finds its own gone fails
//    its holders' commits, waits them out, and joins again under a new id.
// 5. A server reads the format mark each time that it has joined, before it admits anyone.
namespace sheaf::engine::mongo {

// Commands on that document. `change` holds the members of a findAndModify.
Document FindMembers();
Document ChangeMembers(const Document& change);

class Membership final : public Gate {
 public:
  // `forget` empties what was cached under the gate.
  Membership(Cluster& cluster, FormatMark& mark, const Clock& clock, std::function<void()> forget);
  ~Membership() override;

  ProcessId id() const;
  Result<std::vector<ProcessId>> Others();

  // Waits until the lease is good for a commit. Fails if this server is no longer `id`.
  Status AwaitLease(ProcessId id);

  // Call it before a MongoDB session writes. If this server falls silent, another then aborts that
  // session's transaction, which would otherwise block its groups for a minute.
  Status Announce(const std::string& session);

  // The time, raised past `above` and this server's earlier stamps. Its low bits are a number that
  // no other listed server has.
  Nanos Stamp(Nanos above);

 private:
  Status Enter(Pace pace) override;
  Status EnterAlone() override;
  void Leave(bool closed) override;

  void Run();
  Document NextBeat();
  void Learn(Field shared, Time sent, std::int64_t claim);
  void AbortTransactionsOfLateServers(Field shared);
  void Admit();
  void BeatSoon();
  Failure Unavailable() const;

  Cluster& cluster_;
  FormatMark& mark_;
  const Clock& clock_;
  const std::function<void()> forget_;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::condition_variable beat_due_;
  bool beats_soon_ = false;
  bool stopping_ = false;

  enum class Standing : std::uint8_t { kJoining, kMember, kRemoved };
  Standing standing_ = Standing::kJoining;
  ProcessId id_;
  std::int64_t beats_ = 0;
  std::int64_t beats_confirmed_ = 0;
  Time lease_end_ = Now();
  Time last_forgotten_ = Now();
  std::string trouble_;  // Why the last beat failed.

  bool is_open_ = false;
  int holders_ = 0;
  int waiting_ = 0;
  std::uint64_t admissions_ = 0;
  std::int64_t epoch_ = 0;  // The last that was announced.
  std::int64_t seen_ = 0;

  std::int64_t claim_ = 0;  // Names this server's wish to close the gate; 0 if it has none.
  bool is_closer_ = false;

  std::int64_t slot_ = 0;
  Nanos last_stamp_ = 0;

  // This server's latest sessions, each with the first beat that names it.
  using Announced = std::pair<std::string, std::int64_t>;
  std::deque<Announced> sessions_;
  std::set<std::int64_t> late_servers_;

  ThreadPool aborter_{1};
  std::thread thread_;
};

}  // namespace sheaf::engine::mongo
