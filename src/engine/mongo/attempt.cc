#include "engine/mongo/attempt.h"

#include <algorithm>

#include "engine/mongo/changes.h"
#include "engine/mongo/cursor.h"
#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

// Past this, further requests go in another transaction.
constexpr std::size_t kAttemptBytes = 4 * limits::kMiB;
// What one request may take of an attempt that it shares with other units.
constexpr std::size_t kSharedBytes = 256 * limits::kKiB;
constexpr int kSharedFinds = 3;
constexpr std::chrono::milliseconds kSharedTime{50};

}  // namespace

// One request's view: the attempt so far, and its own writes, which are dropped if it fails.
class Attempt::Step final : public Transaction {
 public:
  Step(Attempt& attempt, WorkUnit& unit)
      : attempt_(attempt), unit_(unit), find_([this](Document find) -> Result<Document> {
          ++finds_;
          SHEAF_TRY(CheckShare());
          return attempt_.find_(std::move(find));
        }) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    SHEAF_TRY(Use(key));
    for (const PendingWrites* writes : {&writes_, &attempt_.writes_}) {
      if (const auto write = writes->find(key); write != writes->end()) {
        value.assign(write->second.value);
        return !write->second.deletes;
      }
    }
    KnownRows& stored = attempt_.stored_;
    if (!stored.contains(key)) SHEAF_TRY(Fetch(find_, {{std::string(key)}}, stored));
    return Assign(stored.find(key)->second, value);
  }

  Status Prefetch(std::size_t count, KeyAt key_at) override {
    std::set<std::string> wanted;
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view key = key_at(i);
      if (!key.empty() && !attempt_.stored_.contains(key)) wanted.emplace(key);
    }
    return Fetch(find_, std::vector(wanted.begin(), wanted.end()), attempt_.stored_);
  }

  std::unique_ptr<Cursor> Scan(KeyRange range, Direction direction) override {
    if (!Use(range.begin)) return RestartingCursor();
    for (auto group = std::ranges::lower_bound(unit_.groups, GroupOf(range.begin));
         group != unit_.groups.end() && *group < range.end; ++group) {
      used_.insert(*group);
    }
    auto stored = OpenCursor(find_, range, direction);
    return Overlay(Overlay(std::move(stored), attempt_.writes_, range, direction), writes_, range,
                   direction);
  }

  void Put(std::string_view key, std::string_view value) override {
    RecordWrite(writes_, key, value, /*deletes=*/false);
  }
  void Delete(std::string_view key) override { RecordWrite(writes_, key, {}, /*deletes=*/true); }
  void Append(std::string_view key, std::string_view value) override {
    RecordAppend(writes_, key, value);
    attempt_.stored_.emplace(key, std::nullopt);
  }

  Status KeepImage(std::string_view key, std::string_view image) override {
    images_.emplace(image, key);
    return {};
  }

  void Announce(const Topic& topic) override {
    auto& announcement = attempt_.announcement_;
    if (!announcement) {
      announcement = std::make_unique<Membership::Announcement>(attempt_.services_.membership);
    }
    announcement->Add(topic);
  }

  void Adopt(std::string_view group) override {
    if (!unit_.Names(group)) adopted_.emplace(group);
  }

  Result<Nanos> Stamp(Nanos above) override {
    return attempt_.services_.membership.Stamp(std::max(above, attempt_.last_stamp_));
  }

  // Returns whether the request was taken.
  bool Run(Request& request) {
    request.outcome = request.body(*this);
    if (!request.outcome) writes_.clear();
    std::size_t bytes = 0;
    for (const auto& [key, write] : writes_) bytes += key.size() + write.value.size();
    if (is_shared() ? bytes > kSharedBytes : attempt_.taken_ > 0 && bytes > kAttemptBytes) {
      is_stopped_ = unit_.runs_alone = true;
    }
    if (is_stopped_) return false;
    if (Status fits = attempt_.services_.limit.Check(bytes); !fits) {
      request.outcome = std::move(fits);
      writes_.clear();
      bytes = 0;
    }
    bool writes_outside = false;
    for (const auto& [key, write] : writes_) {
      RecordWrite(attempt_.writes_, key, write.value, write.deletes);
      if (UseIfNamed(key) || request.groups.empty()) continue;
      writes_outside = true;
      if (write.deletes && !reads_outside_) attempt_.blind_deletes_.emplace(key);
    }
    // Any of its groups may be the one that protects a row outside them.
    if (reads_outside_ || writes_outside)
      used_.insert(request.groups.begin(), request.groups.end());
    if (!writes_.empty() || used_.size() > 1 || reads_outside_) attempt_.guarded_.merge(used_);
    if (writes_.empty()) adopted_.clear();
    if (!writes_.empty()) attempt_.images_.merge(images_);
    for (const std::string& group : adopted_) {
      attempt_.guarded_.insert(attempt_.guards_.emplace(group, std::nullopt).first->first);
    }
    attempt_.written_bytes_ += bytes;
    return true;
  }

 private:
  bool is_shared() const { return attempt_.units_.size() > 1; }

  Status CheckShare() {
    if (is_shared() && (finds_ > kSharedFinds || Now() > began_ + kSharedTime)) {
      is_stopped_ = unit_.runs_alone = true;
    }
    return is_stopped_ ? Fail(Code::kRestart) : Status();
  }

  Status Use(std::string_view key) {
    if (!UseIfNamed(key)) ReadOutside();
    return CheckShare();
  }

  bool UseIfNamed(std::string_view key) {
    const auto group = std::ranges::lower_bound(unit_.groups, GroupOf(key));
    if (group == unit_.groups.end() || *group != GroupOf(key)) return false;
    used_.insert(*group);
    return true;
  }

  void ReadOutside() {
    if (std::exchange(reads_outside_, true) || unit_.groups.empty()) return;
    unit_.reads_outside = true;
    if (!attempt_.earlier_guards_) {
      is_stopped_ = true;
    } else if (!attempt_.HasSteadyGuards(unit_)) {
      is_stopped_ = true;
      attempt_.health_ = Busy();
    }
  }

  Attempt& attempt_;
  WorkUnit& unit_;
  const Finder find_;
  const Time began_ = Now();
  int finds_ = 0;
  bool is_stopped_ = false;  // The body's outcome does not count, and it has to run again.

  std::set<std::string> adopted_;
  std::set<std::string_view> used_;  // Of the unit's groups.
  bool reads_outside_ = false;
  PendingWrites writes_;
  Images images_;
};

Attempt::Attempt(const Services& services, std::span<WorkUnit* const> units)
    : services_(services),
      units_(units),
      process_(services.membership.id()),
      find_([this](const Document& find) -> Result<Document> {
        SHEAF_TRY(Status(health_));
        Result<Document> reply = lane_->session.Run(find);
        if (!reply) health_ = Fail(reply.error());
        return reply;
      }) {
  for (WorkUnit* unit : units) {
    unit->taken = 0;
    for (const std::string_view group : unit->groups) guards_.emplace(group, std::nullopt);
  }
}

Status Attempt::Run(Locking locking) {
  SHEAF_TRY(Begin(locking));
  for (WorkUnit* unit : units_) SHEAF_TRY(RunUnit(*unit));
  return taken_ > 0 ? Commit() : Status();
}

Status Attempt::Begin(Locking locking) {
  SHEAF_ASSIGN(lane_, services_.lanes.Take());
  // Any fence is safe. One on a shard that the attempt writes anyway is cheaper.
  fence_ = services_.lanes.FenceOf(
      *lane_, process_, guards_.empty() ? ShardKey() : ShardKeyOf(guards_.begin()->first));
  // Requests that only read go on while the disk is full.
  if (!fence_ && fence_.error().code != Code::kNoSpace) return Fail(fence_.error());
  running_.emplace(services_.membership);

  if (std::ranges::any_of(units_, &WorkUnit::reads_outside)) {
    const auto find = [this](const Document& command) { return services_.cluster.Run(command); };
    SHEAF_TRY(Fetch(find, {}, stored_, &earlier_guards_.emplace(guards_)));
  }
  if (locking == Locking::kFirst && !guards_.empty()) SHEAF_TRY(Reserve());

  std::vector<std::string> keys;
  for (const WorkUnit* unit : units_) {
    keys.insert(keys.end(), unit->first_reads.begin(), unit->first_reads.end());
  }
  SHEAF_TRY(Fetch(find_, keys, stored_, &guards_));
  for (const auto& [group, stamp] : guards_) last_stamp_ = std::max(last_stamp_, stamp.value_or(0));
  return {};
}

Status Attempt::Reserve() {
  if (!fence_) return Fail(fence_.error());
  has_written_fence_ = true;
  // The commit replaces each of these stamps, so that no guard ever has the same one twice.
  for (const auto& [group, stamp] : guards_) guarded_.insert(group);
  if (earlier_guards_) {
    for (auto& [group, stamp] : *earlier_guards_) stamp = stamp.value_or(0) + 1;
  }
  return RequireFence(ReserveGuards(lane_->session, *fence_, guards_));
}

Status Attempt::RunUnit(WorkUnit& unit) {
  for (; unit.taken < unit.requests.size(); ++unit.taken, ++taken_) {
    if (written_bytes_ >= kAttemptBytes) {
      unit.runs_alone = true;
      break;
    }
    const bool is_taken = Step(*this, unit).Run(*unit.requests[unit.taken]);
    SHEAF_TRY(Status(health_));
    if (!is_taken) break;
  }
  return {};
}

Status Attempt::Commit() {
  if (!writes_.empty() || !guarded_.empty()) {
    if (!fence_) return Fail(fence_.error());
    SHEAF_TRY(FillImages());
    const Changes changes{.fence = has_written_fence_ ? nullptr : &*fence_,
                          .writes = writes_,
                          .images = images_,
                          .blind_deletes = blind_deletes_,
                          .guarded = guarded_,
                          .stamp = services_.membership.Stamp(last_stamp_),
                          .rows = stored_,
                          .guards = guards_};
    SHEAF_TRY(RequireFence(WriteChanges(lane_->session, changes)));
  }
  // A write has its fence, but what the attempt only read may have come through a stale path.
  SHEAF_TRY(services_.membership.ConfirmReads(process_));
  if (announcement_) SHEAF_TRY(announcement_->CoverStamps(process_));
  Status committed = lane_->session.Commit(!writes_.empty());
  if (!committed && committed.error().code == Code::kOutcomeUnknown) {
    services_.membership.FenceUnknownCommit(*fence_, std::move(announcement_));
  }
  ReportVacatedGroups();
  return committed;
}

// A row that was not read may be newer than the snapshot, but then writing it conflicts.
Status Attempt::FillImages() {
  std::vector<std::string> unread;
  for (const auto& [image, key] : images_) {
    if (!stored_.contains(key)) unread.push_back(key);
  }
  KnownRows fetched;
  while (!unread.empty()) {
    SHEAF_TRY(Fetch(find_, unread, fetched));
    std::erase_if(unread, [&](const std::string& key) { return fetched.contains(key); });
  }
  for (auto& [image, content] : images_) {
    const std::optional<std::string>& row =
        (stored_.contains(content) ? stored_ : fetched)[content];
    content = row ? kImageOfRow + *row : std::string();
  }
  return {};
}

Status Attempt::RequireFence(Result<bool> has_matched) {
  SHEAF_ASSIGN(const bool exists, std::move(has_matched));
  if (exists) return {};
  services_.lanes.Retire(*lane_, *fence_);
  return Busy();
}

bool Attempt::HasSteadyGuards(const WorkUnit& unit) const {
  return std::ranges::all_of(unit.groups, [this](std::string_view group) {
    return earlier_guards_->find(group)->second == guards_.find(group)->second;
  });
}

bool Attempt::KnowsOfRowIn(std::string_view group) const {
  for (auto write = writes_.lower_bound(group);
       write != writes_.end() && write->first.starts_with(group); ++write) {
    if (!write->second.deletes) return true;
  }
  for (auto row = stored_.lower_bound(group); row != stored_.end() && row->first.starts_with(group);
       ++row) {
    if (row->second && !writes_.contains(std::string_view(row->first))) return true;
  }
  return false;
}

void Attempt::ReportVacatedGroups() {
  std::set<std::string_view> groups = guarded_;
  // Another transaction may have named a group in which this one only deleted.
  for (const auto& [key, write] : writes_) {
    if (write.deletes) groups.insert(GroupOf(key));
  }
  for (const std::string_view group : groups) {
    if (!KnowsOfRowIn(group)) services_.collector.NoteVacated(group);
  }
}

}  // namespace sheaf::engine::mongo
