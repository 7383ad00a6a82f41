#include "engine/mongo/membership.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/hash.h"
#include "engine/mongo/server_list.h"

namespace sheaf::engine::mongo {
namespace {

std::int64_t RandomId() { return static_cast<std::int64_t>(RandomNumber() >> 1 | 1); }

}  // namespace

Membership::RunningTransaction::RunningTransaction(Membership& membership)
    : membership_(membership) {
  const std::lock_guard lock(membership.mutex_);
  entry_ = membership.running_.insert(membership.heartbeats_confirmed_);
}

Membership::RunningTransaction::~RunningTransaction() {
  const std::lock_guard lock(membership_.mutex_);
  membership_.running_.erase(entry_);
}

Membership::Announcement::Announcement(Membership& membership) : membership_(membership) {
  const std::lock_guard lock(membership.mutex_);
  floor_ = membership.settlement_.Open(membership.last_stamp_);
}

Membership::Announcement::~Announcement() {
  const std::lock_guard lock(membership_.mutex_);
  membership_.settlement_.Close(floor_, topics_);
  if (!membership_.settlement_.stamp_watches().empty()) membership_.BeatSoon();
}

Status Membership::Announcement::CoverStamps(ProcessId id) {
  {
    const std::lock_guard lock(membership_.mutex_);
    if (membership_.settlement_.Covers(membership_.last_stamp_)) return {};
  }
  return membership_.Confirm(id);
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
  // If leaving fails, another server will evict this one.
  if (IsInTouch() && RevokeFences(cluster_, FencePrefix(id_))) RemoveEntry(id_);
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

Status Membership::ConfirmReads(ProcessId id) {
  {
    const std::lock_guard lock(mutex_);
    if (id == id_ && member_state_ == MemberState::kMember && cluster_.time() <= horizon_)
      return {};
  }
  return Confirm(id);
}

Status Membership::Confirm(ProcessId id) {
  std::unique_lock lock(mutex_);
  const std::int64_t next = heartbeats_ + 1;
  BeatSoon();
  const bool is_decided = changed_.wait_until(
      lock, DefaultDeadline(), [&] { return IsRemoved(id) || heartbeats_confirmed_ >= next; });
  return is_decided && !IsRemoved(id) ? Status() : Unavailable();
}

void Membership::FenceUnknownCommit(const Fence& fence,
                                    std::unique_ptr<Announcement> announcement) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = unsettled_.try_emplace(fence.id);
  entry->second.push_back(std::move(announcement));
  if (is_new) ++holders_;
  BeatSoon();
}

Status Membership::AwaitRunningTransactions(Nanos stamp, const std::stop_token& stop) {
  const Time deadline = DefaultDeadline();
  std::unique_lock lock(mutex_);
  last_stamp_ = std::max(last_stamp_, stamp);
  // This heartbeat stores the stamp, and every later one of any server learns it.
  const std::int64_t next = heartbeats_ + 1;
  if (!changed_.wait_until(lock, stop, deadline, [&] { return heartbeats_confirmed_ >= next; })) {
    return Unavailable();
  }
  const std::map<ProcessId, Peer> before = peers_;
  const auto has_moved_on = [this](const auto& earlier) {
    const auto peer = peers_.find(earlier.first);
    return peer == peers_.end() || peer->second.since > earlier.second.beat;
  };
  const bool have_ended = changed_.wait_until(
      lock, stop, deadline, [&] { return std::ranges::all_of(before, has_moved_on); });
  return have_ended ? Status() : Unavailable();
}

void Membership::ListSession(const std::string& session) {
  const std::lock_guard lock(mutex_);
  sessions_.insert(session);
}

void Membership::UnlistSession(const std::string& session) {
  const std::lock_guard lock(mutex_);
  sessions_.extract(session);
}

Nanos Membership::Stamp(Nanos above) {
  constexpr auto kSlots = static_cast<Nanos>(limits::kClusterServers);
  const std::lock_guard lock(mutex_);
  return last_stamp_ = (std::max({clock_.Now(), last_stamp_, above}) / kSlots + 1) * kSlots + slot_;
}

std::unique_ptr<Watch> Membership::WatchStamp(Nanos stamp) {
  const std::lock_guard lock(mutex_);
  WatchList& watches = settlement_.stamp_watches();
  std::unique_ptr<Watch> watch = watches.Add(stamp);
  watches.FireUpTo(settlement_.settled());
  if (stamp > settlement_.settled()) BeatSoon();
  return watch;
}

std::unique_ptr<Watch> Membership::WatchTopic(const Topic& topic) {
  return settlement_.topic_watches().Add(topic.id, topic.parts);
}

bool Membership::is_leader() const {
  const std::lock_guard lock(mutex_);
  const auto first =
      std::ranges::find_if(peers_, [](const auto& peer) { return peer.second.silence < kLate; });
  return first != peers_.end() && first->first == id_ && IsInTouch();
}

bool Membership::TryEnter() {
  const std::lock_guard lock(mutex_);
  if (!is_open_ || !IsInTouch()) return false;
  ++holders_;
  return true;
}

Status Membership::Enter(SessionMode mode) {
  if (mode == SessionMode::kNonBlocking) return Fail(Code::kWouldBlock);
  std::unique_lock lock(mutex_);
  if (is_open_ && IsInTouch()) {
    ++holders_;
    return {};
  }
  // In a long outage requests fail at once, so that none queues behind others' waiting.
  const Time deadline = std::min(Now(), in_touch_until_) + limits::kClusterTimeout;
  const std::uint64_t admissions = admissions_;
  ++waiting_;
  if (changed_.wait_until(lock, deadline, [&] { return admissions_ != admissions; })) return {};
  --waiting_;
  return Unavailable();
}

Status Membership::EnterAlone() {
  std::unique_lock lock(mutex_);
  const Time deadline = std::min(Now(), in_touch_until_) + limits::kClusterTimeout;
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
    const bool joins = member_state_ == MemberState::kJoining;
    lock.unlock();
    Result<Document> reply = cluster_.RunOnce(beat, sent + kHeartbeatTimeout);
    // A newer release may have raised the mark while this server was not listed.
    const Result<Document> mark = reply && joins ? mark_.Read() : Document();
    if (!mark) reply = Fail(mark.error());
    lock.lock();
    heartbeat_error_ = reply ? "" : reply.error().detail;
    // It can never serve this store again, so it falls silent.
    if (!mark && mark.error().code == Code::kStorage) return;
    if (reply) Learn(Field(*reply)["value"], sent, claim);
    changed_.notify_all();
    heartbeat_due_.wait_for(lock, reply ? TimeToNextHeartbeat() : kHeartbeatInterval,
                            [this] { return heartbeat_requested_; });
  }
}

Time::duration Membership::TimeToNextHeartbeat() const {
  if (member_state_ != MemberState::kMember) return kHeartbeatInterval;
  if (!is_open_ && !is_closer_) return kHeartbeatIntervalWhileClosed;
  return settlement_.stamp_watches().empty() ? kHeartbeatInterval : kHeartbeatIntervalWhileSettling;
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
  mine.Int("horizon", cluster_.time() + kInTouch.count());
  mine.Int("since", running_.empty() ? heartbeats_confirmed_ : *running_.begin());
  mine.Bytes("sessions", fmt::to_string(fmt::join(sessions_, "")));
  // Like the horizon, the ceiling has usually been passed by the time of an eviction.
  settlement_.Publish(mine, last_stamp_,
                      std::max(clock_.Now(), last_stamp_) + kInTouch.count() * kNanosPerSecond);

  // All servers fall silent in a failover, which is no reason for a reader to have one evicted.
  const bool holds_up_readers =
      !settlement_.stamp_watches().empty() && IsInTouch() && Now() - in_touch_since_ > kSilent;
  const bool needs_room =
      claim_ != 0 || has_closer_ || holds_up_readers || peers_.size() >= limits::kClusterServers;
  Document silent;
  bool none_is_late = true;
  for (const auto& [id, peer] : peers_) {
    none_is_late &= peer.silence < kLate;
    if (peer.silence < (needs_room ? kSilent : kAbandoned)) continue;
    silent.Object(silent.Next(),
                  Document().Int("id", static_cast<std::int64_t>(id)).Int("beat", peer.beat));
  }
  Document values;
  values.Object("mine", mine).Flag("joins", member_state_ == MemberState::kJoining);
  values.Int("stamp", last_stamp_).Int("slots", limits::kClusterServers);
  values.Array("silent", silent).Flag("none_is_late", none_is_late);
  return Heartbeat(values);
}

void Membership::Learn(Field shared, Time sent, std::int64_t claim) {
  const std::int64_t epoch = shared["epoch"].number();
  const std::int64_t closer = shared["closer"].number();
  bool is_listed = false;
  bool all_have_seen = true;
  has_closer_ = closer != 0;
  const std::vector<Field> servers = shared["members"].Elements();
  for (const Field& server : servers) {
    if (server["evicted"]) last_stamp_ = std::max(last_stamp_, server["ceiling"].number());
    if (std::cmp_not_equal(server["id"].number(), id_)) {
      all_have_seen &= server["seen"].number() == epoch;
      continue;
    }
    if (member_state_ == MemberState::kJoining) joined_ = server["joined"].number();
    // A joining heartbeat that arrives very late can make the entry again after its removal.
    is_listed = !server["evicted"] && server["joined"].number() == joined_;
    if (!is_listed) member_state_ = MemberState::kRemoved;
    slot_ = server["slot"].number();
    horizon_ = server["horizon"].number();
  }
  last_stamp_ = std::max(last_stamp_, shared["stamp"].number());
  settlement_.Learn(servers, static_cast<std::int64_t>(id_));
  WatchPeers(shared, sent);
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
  if (!IsInTouch()) in_touch_since_ = Now();
  in_touch_until_ = sent + kInTouch;
  heartbeats_confirmed_ = heartbeats_;
  if (!was_member) fencer_->Submit([this](std::size_t) { RevokeStrayFences(); });
  // This process was paused, so those whom the reply would admit might only fail.
  if (!IsInTouch()) {
    heartbeat_requested_ = true;
    if (!was_member) epoch_ = epoch;
    return;
  }

  // A new closing waits for this server, so those whom the last one held up can go first.
  if (closer == 0 || (was_member && epoch != epoch_)) Admit();
  is_open_ = closer == 0;
  epoch_ = epoch;
  if (closer != 0 && closer == claim && claim == claim_ && all_have_seen && holders_ == 0) {
    is_closer_ = true;
  }
  if (!is_open_ && !is_closer_ && holders_ == 0 && seen_ != epoch_) heartbeat_requested_ = true;
}

void Membership::Admit() {
  if (!is_open_) {
    BeginEpoch();
    settlement_.topic_watches().FireAll();
  }
  holders_ += std::exchange(waiting_, 0);
  ++admissions_;
}

void Membership::BeatSoon() {
  heartbeat_requested_ = true;
  heartbeat_due_.notify_one();
}

bool Membership::IsInTouch() const { return Now() < in_touch_until_; }

bool Membership::IsRemoved(ProcessId id) const {
  return id_ != id || member_state_ == MemberState::kRemoved;
}

Failure Membership::Unavailable() const {
  return Fail(Code::kUnavailable, "the server is out of touch with the cluster; try again. {}",
              heartbeat_error_.empty() ? "It was waiting for the other servers" : heartbeat_error_);
}

}  // namespace sheaf::engine::mongo
