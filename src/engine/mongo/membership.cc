#include "engine/mongo/membership.h"

#include <algorithm>

#include "base/hash.h"
#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

using namespace std::chrono_literals;

constexpr auto kLease = 5000ms;
// A server stops trusting its lease this much sooner than MongoDB's clock would end it.
constexpr auto kLeaseMargin = 2000ms;
constexpr auto kHeartbeatInterval = 200ms;
constexpr auto kHeartbeatIntervalWhileClosed = 5ms;
constexpr auto kHeartbeatTimeout = 2000ms;
// A closer waits for a server that is this late to die, rather than hold up the others meanwhile.
constexpr auto kLate = 1000ms;
// An entry is removed only by a server that has seen it unrenewed for this long. That outlasts the
// owner's trust in its lease even if MongoDB's clock has jumped.
constexpr auto kEvictionDelay = 4000ms;
static_assert(kEvictionDelay > kLease - kLeaseMargin);
// Unless a closer needs it gone, an entry outlasts a failover, and its server's uploads with it.
constexpr auto kKeptAfterLease = 60'000ms;
// Bounds the harm if a stall or a clock ever breaks the margin.
constexpr auto kLongestCached = 10s;
static_assert(kLease + kLate < limits::kClusterTimeout, "a closer outwaits a dead server");

std::int64_t RandomId() { return static_cast<std::int64_t>(RandomNumber() >> 1 | 1); }

bool IsLate(Field shared, Field server) {
  return server["until"].number() - shared["now"].number() <= (kLease - kLate).count();
}

const Document& SharedId() {
  static const Document id = Document::FromJson(R"({"_id": "servers"})");
  return id;
}

// The stages: evict dead servers; join; renew, unless evicted or a later heartbeat came first; end
// a closing whose claim is gone; begin one.
const Document& HeartbeatUpdate() {
  static const Document update = Document::FromJson(R"({"update": [
    {"$set": {"members": {"$map": {"input": {"$ifNull": ["$members", []]}, "in": {"$cond": [
      {"$or": [{"$eq": ["$$this.id", "$$mine.id"]},
               {"$gt": ["$$this.until", {"$subtract": ["$$NOW",
                 {"$cond": [{"$or": ["$$mine.claim", "$closer"]}, 0, "$$kept"]}]}]}]},
      "$$this", {"$mergeObjects": ["$$this", {"evicted": true}]}]}}}}},
    {"$set": {"members": {"$concatArrays": ["$members", {"$cond": [
      {"$and": ["$$joins", {"$lt": [{"$size": "$members"}, "$$slots"]},
                {"$not": {"$in": ["$$mine.id", "$members.id"]}}]},
      [{"id": "$$mine.id", "beat": 0, "joined": "$$mine.beat",
        "slot": {"$min": {"$setDifference": [{"$range": [0, "$$slots"]}, "$members.slot"]}}}],
      []]}]}}},
    {"$set": {"stamp": {"$max": ["$stamp", "$$stamp"]}, "members": {"$map": {"input": "$members",
      "in": {"$cond": [
        {"$and": [{"$eq": ["$$this.id", "$$mine.id"]}, {"$lt": ["$$this.beat", "$$mine.beat"]},
                  {"$not": "$$this.evicted"}]},
        {"$mergeObjects": ["$$this", "$$mine", {"until": {"$add": ["$$NOW", "$$lease"]}}]},
        "$$this"]}}}}},
    {"$set": {"now": "$$NOW",
              "closer": {"$cond": [{"$in": ["$closer", "$members.claim"]}, "$closer", 0]}}},
    {"$replaceWith": {"$mergeObjects": ["$$ROOT", {"$cond": [
      {"$and": [{"$not": "$closer"}, "$$mine.claim", {"$in": ["$$mine.claim", "$members.claim"]},
                {"$gt": [{"$min": "$members.until"}, {"$add": ["$$NOW", "$$punctual"]}]}]},
      {"closer": "$$mine.claim", "epoch": {"$add": [{"$ifNull": ["$epoch", 0]}, 1]}},
      {}]}]}}],
    "upsert": true, "new": true})");
  return update;
}

}  // namespace

Document FindMembers() {
  return std::move(Document().Text("find", kControl).Object("filter", SharedId()));
}

Document ChangeMembers(const Document& change) {
  Document command;
  command.Text("findAndModify", kControl).Object("query", SharedId());
  return std::move(command.Merge(change).Merge(MajorityWrite()));
}

Membership::Membership(Cluster& cluster, FormatMark& mark, const Clock& clock)
    : cluster_(cluster),
      mark_(mark),
      clock_(clock),
      id_(RandomId()),
      thread_(&Membership::Run, this) {}

Membership::~Membership() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    BeatSoon();
  }
  thread_.join();
  fencer_.reset();
  // If leaving fails, the lease expires and another server removes this one.
  if (HasLease() && RevokeFences(cluster_, FencePrefix(id_))) RemoveEntry(id_);
}

ProcessId Membership::id() const {
  const std::lock_guard lock(mutex_);
  return id_;
}

Result<std::vector<ProcessId>> Membership::Others() {
  SHEAF_ASSIGN(const Document reply, cluster_.ReadLatest(FindMembers()));
  std::vector<ProcessId> others;
  for (const Field& server : FirstOf(reply)["members"].Elements()) {
    others.push_back(server["id"].number());
  }
  std::erase(others, id());
  return others;
}

Status Membership::AwaitLease(ProcessId id) {
  std::unique_lock lock(mutex_);
  const bool is_decided = changed_.wait_until(lock, lease_end_ + limits::kClusterTimeout,
                                              [&] { return IsRemoved(id) || HasLease(); });
  return is_decided && !IsRemoved(id) ? Status() : Unavailable();
}

Status Membership::Confirm(ProcessId id) {
  std::unique_lock lock(mutex_);
  const std::int64_t next = heartbeats_ + 1;
  BeatSoon();
  const bool is_decided = changed_.wait_until(
      lock, DefaultDeadline(), [&] { return IsRemoved(id) || heartbeats_confirmed_ >= next; });
  return is_decided && !IsRemoved(id) ? Status() : Unavailable();
}

void Membership::FenceUnknownCommit(const Fence& fence) {
  const std::lock_guard lock(mutex_);
  if (unsettled_.insert(fence.id).second) ++holders_;
  BeatSoon();
}

Nanos Membership::Stamp(Nanos above) {
  constexpr auto kSlots = static_cast<Nanos>(limits::kClusterServers);
  const std::lock_guard lock(mutex_);
  return last_stamp_ = (std::max({clock_.Now(), last_stamp_, above}) / kSlots + 1) * kSlots + slot_;
}

bool Membership::is_leader() const {
  const std::lock_guard lock(mutex_);
  return has_lowest_id_ && HasLease();
}

bool Membership::TryEnter() {
  const std::lock_guard lock(mutex_);
  if (!is_open_ || !HasLease()) return false;
  ++holders_;
  return true;
}

Status Membership::Enter(SessionMode mode) {
  if (mode == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
  std::unique_lock lock(mutex_);
  if (is_open_ && HasLease()) {
    ++holders_;
    return {};
  }
  // In a long outage requests fail at once, so that none queues behind others' waiting.
  const Time deadline = std::min(Now(), lease_end_) + limits::kClusterTimeout;
  const std::uint64_t admissions = admissions_;
  ++waiting_;
  if (changed_.wait_until(lock, deadline, [&] { return admissions_ != admissions; })) return {};
  --waiting_;
  return Unavailable();
}

Status Membership::EnterAlone() {
  std::unique_lock lock(mutex_);
  const Time deadline = std::min(Now(), lease_end_) + limits::kClusterTimeout;
  if (!changed_.wait_until(lock, deadline, [&] { return claim_ == 0; })) return Unavailable();
  claim_ = RandomId();
  BeatSoon();
  if (changed_.wait_until(lock, deadline, [&] { return is_closer_; })) return {};
  claim_ = 0;
  changed_.notify_all();
  BeatSoon();
  return Unavailable();
}

void Membership::Leave(bool closed) {
  const std::lock_guard lock(mutex_);
  if (!closed) return ReleaseHolder();
  has_closer_left_ = true;
  if (holders_ == 0) EndClosing();
}

void Membership::ReleaseHolder() {
  if (--holders_ > 0) return;
  if (has_closer_left_) EndClosing();
  if (!is_open_) BeatSoon();
}

void Membership::EndClosing() {
  claim_ = 0;
  is_closer_ = has_closer_left_ = false;
  // The next closer may be this server, before the gate has opened.
  BeginEpoch();
  changed_.notify_all();
  BeatSoon();
}

void Membership::Run() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    heartbeat_requested_ = false;
    const Document beat = NextHeartbeat();
    const std::int64_t claim = claim_;
    const Time sent = Now();
    beat_sent_by_day_ = std::chrono::system_clock::now();
    const bool joins = member_state_ == MemberState::kJoining;
    lock.unlock();
    Result<Document> reply = cluster_.RunOnce(beat, sent + kHeartbeatTimeout);
    // A newer release may have raised the mark while this server was not listed.
    const Result<Document> mark = reply && joins ? mark_.Read() : Document();
    if (!mark) reply = Fail(mark.error());
    lock.lock();
    heartbeat_error_ = reply ? "" : reply.error().detail;
    // It can never serve this store again, so it lets its lease end.
    if (!mark && mark.error().code == Code::kStorage) return;
    if (reply) Learn(Field(*reply)["value"], sent, claim);
    changed_.notify_all();
    const bool is_urgent =
        reply && member_state_ == MemberState::kMember && !is_open_ && !is_closer_;
    heartbeat_due_.wait_for(lock, is_urgent ? kHeartbeatIntervalWhileClosed : kHeartbeatInterval,
                            [this] { return heartbeat_requested_; });
  }
}

Document Membership::NextHeartbeat() {
  if (holders_ == 0 && !is_closer_ && member_state_ == MemberState::kRemoved) {
    id_ = RandomId();
    member_state_ = MemberState::kJoining;
  }
  if (holders_ == 0 && !is_open_) seen_ = epoch_;
  Document mine;
  mine.Int("id", static_cast<std::int64_t>(id_)).Int("beat", ++heartbeats_);
  mine.Int("seen", seen_).Int("claim", claim_).Int("reads", mark_.newest());
  Document values;
  values.Object("mine", mine).Flag("joins", member_state_ == MemberState::kJoining);
  values.Int("stamp", last_stamp_).Int("slots", limits::kClusterServers);
  values.Int("lease", kLease.count()).Int("punctual", (kLease - kLate).count());
  values.Int("kept", kKeptAfterLease.count());
  return ChangeMembers(Document().Object("let", values).Merge(HeartbeatUpdate()));
}

void Membership::Learn(Field shared, Time sent, std::int64_t claim) {
  const std::int64_t epoch = shared["epoch"].number();
  const std::int64_t closer = shared["closer"].number();
  bool is_listed = false;
  bool all_have_seen = true;
  has_lowest_id_ = true;
  for (const Field& server : shared["members"].Elements()) {
    if (std::cmp_not_equal(server["id"].number(), id_)) {
      all_have_seen &= server["seen"].number() == epoch;
      has_lowest_id_ &= std::cmp_greater(server["id"].number(), id_) || IsLate(shared, server);
      continue;
    }
    if (member_state_ == MemberState::kJoining) joined_ = server["joined"].number();
    // A joining heartbeat that arrives very late can make the entry again after its removal.
    is_listed = !server["evicted"] && server["joined"].number() == joined_;
    if (!is_listed) member_state_ = MemberState::kRemoved;
    slot_ = server["slot"].number();
  }
  StartRevocations(shared);
  if (!is_listed) {
    is_open_ = false;
    if (member_state_ == MemberState::kMember) member_state_ = MemberState::kRemoved;
    if (member_state_ == MemberState::kJoining) {
      heartbeat_error_ =
          fmt::format("the cluster has its limit of {} servers", limits::kClusterServers);
    }
    return;
  }
  const bool was_member =
      std::exchange(member_state_, MemberState::kMember) == MemberState::kMember;
  lease_end_ = sent + kLease - kLeaseMargin;
  lease_end_by_day_ = beat_sent_by_day_ + kLease - kLeaseMargin;
  heartbeats_confirmed_ = heartbeats_;
  if (!was_member) fencer_->Submit([this](std::size_t) { RevokeStrayFences(); });
  // The lease ended while this process was paused, so the reply may be out of date.
  if (!HasLease()) {
    heartbeat_requested_ = true;
    if (!was_member) epoch_ = epoch;
    return;
  }
  AbortTransactionsOfLateServers(shared);
  last_stamp_ = std::max(last_stamp_, shared["stamp"].number());

  // A new closing waits for this server, so those whom the last one held up can go first.
  if (closer == 0 || (was_member && epoch != epoch_)) Admit();
  is_open_ = closer == 0;
  epoch_ = epoch;
  if (closer != 0 && closer == claim && claim == claim_ && all_have_seen && holders_ == 0) {
    is_closer_ = true;
  }
  if (!is_open_ && !is_closer_ && holders_ == 0 && seen_ != epoch_) heartbeat_requested_ = true;
}

// A dead server's open transactions would block their groups for a minute. A server that was only
// slow retries the aborted ones.
void Membership::AbortTransactionsOfLateServers(Field shared) {
  std::set<ProcessId> late;
  for (const Field& server : shared["members"].Elements()) {
    if (!IsLate(shared, server)) continue;
    const auto id = static_cast<ProcessId>(server["id"].number());
    late.insert(id);
    if (late_servers_.contains(id) || server["evicted"]) continue;
    fencer_->Submit([this, id](std::size_t) { AbortUsersOfFences(cluster_, FencePrefix(id)); });
  }
  late_servers_ = std::move(late);
}

// Each heartbeat restarts the revocations that failed.
void Membership::StartRevocations(Field shared) {
  std::map<ProcessId, Renewal> renewals;
  for (const Field& server : shared["members"].Elements()) {
    const auto id = static_cast<ProcessId>(server["id"].number());
    Renewal& renewal = renewals[id] = renewals_[id];
    if (renewal.beat != server["beat"].number()) renewal = {server["beat"].number(), Now()};
    if (server["evicted"] && Now() > renewal.noticed + kEvictionDelay) {
      Revoke(FencePrefix(id), [this, id] { RemoveEntry(id); });
    }
  }
  renewals_ = std::move(renewals);
  for (const std::string& fence : unsettled_) {
    Revoke(fence, [this, fence] {
      const std::lock_guard lock(mutex_);
      unsettled_.erase(fence);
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

void Membership::Admit() {
  if (!is_open_ || Now() > epoch_began_ + kLongestCached) {
    BeginEpoch();
    epoch_began_ = Now();
  }
  holders_ += std::exchange(waiting_, 0);
  ++admissions_;
}

void Membership::BeatSoon() {
  heartbeat_requested_ = true;
  heartbeat_due_.notify_one();
}

// The time of day can be set back, and the steady clock stands still while a machine is suspended.
bool Membership::HasLease() const {
  return Now() < lease_end_ && std::chrono::system_clock::now() < lease_end_by_day_;
}

bool Membership::IsRemoved(ProcessId id) const {
  return id_ != id || member_state_ == MemberState::kRemoved;
}

Failure Membership::Unavailable() const {
  return Fail(Code::kUnavailable, "the server is out of touch with the cluster; try again. {}",
              heartbeat_error_.empty() ? "It was waiting for the other servers" : heartbeat_error_);
}

}  // namespace sheaf::engine::mongo
