#include "engine/mongo/membership.h"

#include <algorithm>

#include "base/hash.h"
#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

using namespace std::chrono_literals;

constexpr auto kLease = 5000ms;
// Covers a commit that is on its way, and the clocks of a replica set's members differing.
constexpr auto kLeaseMargin = 2000ms;
constexpr auto kBeat = 200ms;
constexpr auto kBeatWhileClosed = 5ms;
constexpr auto kBeatPatience = 2000ms;
// A closer waits for a server that is this late to die, rather than hold up the others meanwhile.
constexpr auto kLate = 1000ms;
// Unless a closer needs it gone, an entry outlasts a failover, and its server's uploads with it.
constexpr auto kKeptAfterLease = 60'000ms;
// Bounds the harm if a stall or a clock ever breaks the margin.
constexpr auto kLongestCached = 10s;
// More than a server has at once.
constexpr std::size_t kAnnouncedSessions = 200;
static_assert(kLease + kLate < limits::kClusterPatience, "a closer outwaits a dead server");

std::int64_t RandomId() { return static_cast<std::int64_t>(RandomNumber() >> 1 | 1); }

const Document& SharedId() {
  static const Document id = Document::FromJson(R"({"_id": "servers"})");
  return id;
}

// The stages: remove dead servers; join; renew, unless a later beat came first; end a closing
// whose claim is gone; begin one.
const Document& BeatUpdate() {
  static const Document update = Document::FromJson(R"({"update": [
    {"$set": {"members": {"$filter": {"input": {"$ifNull": ["$members", []]}, "cond": {"$or": [
      {"$eq": ["$$this.id", "$$mine.id"]},
      {"$gt": ["$$this.until", {"$subtract": ["$$NOW",
        {"$cond": [{"$or": ["$$mine.claim", "$closer"]}, 0, "$$kept"]}]}]}]}}}}},
    {"$set": {"members": {"$concatArrays": ["$members", {"$cond": [
      {"$and": ["$$joins", {"$lt": [{"$size": "$members"}, "$$slots"]},
                {"$not": {"$in": ["$$mine.id", "$members.id"]}}]},
      [{"id": "$$mine.id", "beat": 0,
        "slot": {"$min": {"$setDifference": [{"$range": [0, "$$slots"]}, "$members.slot"]}}}],
      []]}]}}},
    {"$set": {"stamp": {"$max": ["$stamp", "$$stamp"]}, "members": {"$map": {"input": "$members",
      "in": {"$cond": [
        {"$and": [{"$eq": ["$$this.id", "$$mine.id"]}, {"$lt": ["$$this.beat", "$$mine.beat"]}]},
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

Membership::Membership(Cluster& cluster, FormatMark& mark, const Clock& clock,
                       std::function<void()> forget)
    : cluster_(cluster),
      mark_(mark),
      clock_(clock),
      forget_(std::move(forget)),
      id_(RandomId()),
      thread_(&Membership::Run, this) {}

Membership::~Membership() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    BeatSoon();
  }
  thread_.join();
  const Document mine = std::move(Document().Int("id", static_cast<std::int64_t>(id_)));
  Document leave;
  leave.Object("$pull", Document().Object("members", mine));
  leave.Object("$max", Document().Int("stamp", last_stamp_));
  // If this fails, the lease runs out instead.
  std::ignore =
      cluster_.RunOnce(ChangeMembers(Document().Object("update", leave)), Now() + kBeatPatience);
}

ProcessId Membership::id() const {
  const std::lock_guard lock(mutex_);
  return id_;
}

Result<std::vector<ProcessId>> Membership::Others() {
  SHEAF_ASSIGN(const Document reply, cluster_.ReadLatest(FindMembers()));
  std::vector<ProcessId> others;
  for (const Field& server : Field(reply)["cursor"]["firstBatch"]["0"]["members"].Elements()) {
    others.push_back(server["id"].number());
  }
  std::erase(others, id());
  return others;
}

Status Membership::AwaitLease(ProcessId id) {
  std::unique_lock lock(mutex_);
  const auto is_removed = [&] { return id_ != id || standing_ == Standing::kRemoved; };
  const bool is_decided = changed_.wait_until(lock, lease_end_ + limits::kClusterPatience,
                                              [&] { return is_removed() || Now() < lease_end_; });
  return is_decided && !is_removed() ? Status() : Unavailable();
}

Status Membership::Announce(const std::string& session) {
  std::unique_lock lock(mutex_);
  if (std::ranges::find(sessions_, session, &Announced::first) == sessions_.end()) {
    if (sessions_.size() == kAnnouncedSessions) sessions_.pop_front();
    sessions_.emplace_back(session, beats_ + 1);
    BeatSoon();
  }
  const std::int64_t beat = std::ranges::find(sessions_, session, &Announced::first)->second;
  const bool is_known =
      changed_.wait_until(lock, AfterPatience(), [&] { return beats_confirmed_ >= beat; });
  return is_known ? Status() : Unavailable();
}

Nanos Membership::Stamp(Nanos above) {
  constexpr auto kSlots = static_cast<Nanos>(limits::kClusterServers);
  const std::lock_guard lock(mutex_);
  return last_stamp_ = (std::max({clock_.Now(), last_stamp_, above}) / kSlots + 1) * kSlots + slot_;
}

Status Membership::Enter(Pace pace) {
  if (pace == Pace::kImmediate) return Fail(Code::kWouldBlock);
  std::unique_lock lock(mutex_);
  if (is_open_ && Now() < lease_end_) {
    ++holders_;
    return {};
  }
  // In a long outage requests fail at once, so that none queues behind others' waiting.
  const Time deadline = std::min(Now(), lease_end_) + limits::kClusterPatience;
  const std::uint64_t admissions = admissions_;
  ++waiting_;
  if (changed_.wait_until(lock, deadline, [&] { return admissions_ != admissions; })) return {};
  --waiting_;
  return Unavailable();
}

Status Membership::EnterAlone() {
  std::unique_lock lock(mutex_);
  const Time deadline = std::min(Now(), lease_end_) + limits::kClusterPatience;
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
  if (closed) {
    claim_ = 0;
    is_closer_ = false;
    // The next closer may be this server, before the gate has opened.
    forget_();
    changed_.notify_all();
  } else {
    --holders_;
  }
  if (!is_open_ && holders_ == 0) BeatSoon();
}

void Membership::Run() {
  std::unique_lock lock(mutex_);
  while (!stopping_) {
    beats_soon_ = false;
    const Document beat = NextBeat();
    const std::int64_t claim = claim_;
    const Time sent = Now();
    const bool joins = standing_ == Standing::kJoining;
    lock.unlock();
    Result<Document> reply = cluster_.RunOnce(beat, sent + kBeatPatience);
    // A newer release may have raised the mark while this server was not listed.
    const Result<Document> mark = reply && joins ? mark_.Read() : Document();
    if (!mark) reply = Fail(mark.error());
    lock.lock();
    trouble_ = reply ? "" : reply.error().detail;
    // It can never serve this store again, so it lets its lease end.
    if (!mark && mark.error().code == Code::kStorage) return;
    if (reply) Learn(Field(*reply)["value"], sent, claim);
    changed_.notify_all();
    const bool is_urgent = reply && standing_ == Standing::kMember && !is_open_ && !is_closer_;
    beat_due_.wait_for(lock, is_urgent ? kBeatWhileClosed : kBeat, [this] { return beats_soon_; });
  }
}

Document Membership::NextBeat() {
  if (holders_ == 0 && !is_closer_ && standing_ == Standing::kRemoved) {
    id_ = RandomId();
    standing_ = Standing::kJoining;
  }
  if (holders_ == 0 && !is_open_) seen_ = epoch_;
  Document mine;
  mine.Int("id", static_cast<std::int64_t>(id_)).Int("beat", ++beats_);
  mine.Int("seen", seen_).Int("claim", claim_);
  Document sessions;
  for (const auto& [session, beat] : sessions_)
    sessions.Bytes(sessions.Next(), session, BSON_SUBTYPE_UUID);
  mine.Array("sessions", sessions);
  Document values;
  values.Object("mine", mine).Flag("joins", standing_ == Standing::kJoining);
  values.Int("stamp", last_stamp_).Int("slots", limits::kClusterServers);
  values.Int("lease", kLease.count()).Int("punctual", (kLease - kLate).count());
  values.Int("kept", kKeptAfterLease.count());
  return ChangeMembers(Document().Object("let", values).Merge(BeatUpdate()));
}

void Membership::Learn(Field shared, Time sent, std::int64_t claim) {
  const std::int64_t epoch = shared["epoch"].number();
  const std::int64_t closer = shared["closer"].number();
  bool is_listed = false;
  bool all_have_seen = true;
  for (const Field& server : shared["members"].Elements()) {
    const bool is_mine = std::cmp_equal(server["id"].number(), id_);
    if (is_mine) slot_ = server["slot"].number();
    is_listed |= is_mine;
    all_have_seen &= is_mine || server["seen"].number() == epoch;
  }
  if (!is_listed) {
    is_open_ = false;
    if (standing_ == Standing::kMember) standing_ = Standing::kRemoved;
    if (standing_ == Standing::kJoining) {
      trouble_ = fmt::format("the cluster has its limit of {} servers", limits::kClusterServers);
    }
    return;
  }
  const bool was_member = std::exchange(standing_, Standing::kMember) == Standing::kMember;
  lease_end_ = sent + kLease - kLeaseMargin;
  beats_confirmed_ = beats_;
  // This process stood still, and the reply may be out of date.
  if (Now() >= lease_end_) {
    beats_soon_ = true;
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
  if (!is_open_ && !is_closer_ && holders_ == 0 && seen_ != epoch_) beats_soon_ = true;
}

// A server that was only slow just tries its transactions again.
void Membership::AbortTransactionsOfLateServers(Field shared) {
  std::set<std::int64_t> late;
  for (const Field& server : shared["members"].Elements()) {
    if (server["until"].number() - shared["now"].number() > (kLease - kLate).count()) continue;
    late.insert(server["id"].number());
    if (late_servers_.contains(server["id"].number())) continue;
    std::vector<std::string> sessions;
    for (const Field& session : server["sessions"].Elements())
      sessions.emplace_back(session.bytes());
    aborter_.Submit([this, sessions](std::size_t) { cluster_.AbortTransactions(sessions); });
  }
  late_servers_ = std::move(late);
}

void Membership::Admit() {
  if (!is_open_ || Now() > last_forgotten_ + kLongestCached) {
    forget_();
    last_forgotten_ = Now();
  }
  holders_ += std::exchange(waiting_, 0);
  ++admissions_;
}

void Membership::BeatSoon() {
  beats_soon_ = true;
  beat_due_.notify_one();
}

Failure Membership::Unavailable() const {
  return Fail(Code::kUnavailable, "the server is out of touch with the cluster; try again. {}",
              trouble_.empty() ? "It was waiting for the other servers" : trouble_);
}

}  // namespace sheaf::engine::mongo
