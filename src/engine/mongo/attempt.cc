#include "engine/mongo/attempt.h"

#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

// Well within MongoDB's 16 MiB, and quick enough for its timeouts.
constexpr std::size_t kCommandBytes = 4 * limits::kMiB;
constexpr std::size_t kCommandStatements = 1000;
// Inserts are several times cheaper than upserts, but they cannot share the fence's round trip.
constexpr std::size_t kInsertsWorthATrip = 8;

// The statements of one kind, sent as they add up.
class Statements {
 public:
  Statements(ClusterTransaction& transaction, const char* command, const char* list)
      : transaction_(transaction), command_(command), list_name_(list) {}

  // Whether those sent so far found or made as many documents as they were meant to.
  bool all_matched() const { return unmatched_ == 0; }

  Status Add(const Document& statement, std::size_t documents = 1) {
    unmatched_ += static_cast<std::int64_t>(documents);
    list_.Object(list_.Next(), statement);
    return list_.bytes() < kCommandBytes && list_.count() < kCommandStatements ? Status() : Send();
  }

  Status Send() {
    if (list_.count() == 0) return {};
    Document command;
    command.Text(command_, kRows).Array(list_name_, std::exchange(list_, {}));
    // Unordered, a mongos sends each shard its share at once.
    SHEAF_ASSIGN(const Document reply, transaction_.Run(command.Flag("ordered", false)));
    unmatched_ -= Field(reply)["n"].number();
    return {};
  }

 private:
  ClusterTransaction& transaction_;
  const char* const command_;
  const char* const list_name_;
  Document list_;
  std::int64_t unmatched_ = 0;
};

// Documents that get the same change. One statement for many is far cheaper than one for each.
class IdList {
 public:
  void Add(std::string id, std::string_view group) {
    ids_.push_back(std::move(id));
    groups_.push_back(group);
  }
  std::size_t size() const { return ids_.size(); }

  Status AddTo(Statements& statements, const Document& change) const {
    for (std::size_t first = 0; first < size(); first += kCommandStatements) {
      const std::size_t count = std::min(kCommandStatements, size() - first);
      const Document filter = FilterOfIds(std::span(ids_).subspan(first, count),
                                          std::span(groups_).subspan(first, count));
      SHEAF_TRY(statements.Add(Document().Object("q", filter).Merge(change).Object("hint", ById()),
                               count));
    }
    return {};
  }

 private:
  std::vector<std::string> ids_;
  std::vector<std::string_view> groups_;
};

}  // namespace

// One request's view: the attempt so far, and its own writes, which are dropped if it fails.
class Attempt::Step final : public Transaction {
 public:
  explicit Step(Attempt& attempt) : attempt_(attempt) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    attempt_.Touch(key);
    for (const PendingWrites* writes : {&writes_, &attempt_.writes_}) {
      if (const auto write = writes->find(key); write != writes->end()) {
        value.assign(write->second.value);
        return !write->second.deletes;
      }
    }
    if (!attempt_.stored_.contains(key)) SHEAF_TRY(attempt_.ReadOne(key));
    return Assign(attempt_.stored_.find(key)->second, value);
  }

  Status Prefetch(std::size_t count, KeyAt key_at) override {
    std::set<std::string> wanted;
    for (std::size_t i = 0; i < count; ++i) {
      const std::string_view key = key_at(i);
      if (!key.empty() && !attempt_.stored_.contains(key)) wanted.emplace(key);
    }
    return wanted.empty() ? Status() : attempt_.Read(std::vector(wanted.begin(), wanted.end()));
  }

  std::unique_ptr<Cursor> Scan(KeyRange range, Direction direction) override {
    attempt_.Touch(range.begin);
    for (auto group = attempt_.guards_.lower_bound(GroupOf(range.begin));
         group != attempt_.guards_.end() && group->first < range.end; ++group) {
      attempt_.Touch(group->first);
    }
    auto stored = OpenCursor(attempt_.find_, range, direction);
    return Overlay(Overlay(std::move(stored), attempt_.writes_, range, direction), writes_, range,
                   direction);
  }

  void Put(std::string_view key, std::string_view value) override {
    RecordWrite(writes_, key, value, /*deletes=*/false);
  }
  void Delete(std::string_view key) override { RecordWrite(writes_, key, {}, /*deletes=*/true); }

  Result<Nanos> Stamp(Nanos above) override {
    SHEAF_TRY(attempt_.Read({}));
    return attempt_.membership_.Stamp(std::max(above, attempt_.last_stamp_));
  }

  void Keep() {
    for (const auto& [key, write] : writes_) {
      attempt_.Touch(key);
      attempt_.written_bytes_ += key.size() + write.value.size();
      RecordWrite(attempt_.writes_, key, write.value, write.deletes);
    }
  }

 private:
  Attempt& attempt_;
  PendingWrites writes_;
};

Attempt::Attempt(Cluster& cluster, Membership& membership, SessionFences& fences,
                 std::span<const std::string_view> groups)
    : cluster_(cluster),
      membership_(membership),
      fences_(fences),
      process_(membership.id()),
      transaction_(cluster),
      find_([this](const Document& find) -> Result<Document> {
        SHEAF_TRY(Status(health_));
        has_read_inside_ = true;
        Result<Document> reply = transaction_.Run(find);
        if (!reply) health_ = Fail(reply.error());
        return reply;
      }) {
  for (const std::string_view group : groups) guards_.emplace(group, std::nullopt);
}

Status Attempt::ObtainFence(std::string_view key) {
  SHEAF_ASSIGN(const std::string session, transaction_.SessionId());
  SHEAF_ASSIGN(fence_, fences_.Obtain(process_, session, key));
  return {};
}

Status Attempt::NoteGuards() {
  KnownRows no_rows;
  const auto find = [this](const Document& command) { return cluster_.Run(command); };
  return Fetch(find, {}, no_rows, &noted_guards_.emplace(guards_));
}

Status Attempt::Reserve() {
  if (guards_.empty()) return {};
  if (!fence_) SHEAF_TRY(ObtainFence(guards_.begin()->first));
  Statements updates(transaction_, "update", "updates");
  SHEAF_TRY(updates.Add(FenceUpdate(*fence_)));
  has_written_fence_ = true;
  static const Document change = Document::FromJson(R"({"$inc": {"t": {"$numberLong": "1"}}})");
  for (const auto& [group, stamp] : guards_) {
    SHEAF_TRY(updates.Add(Document()
                              .Object("q", Identity(GuardId(group), group))
                              .Object("u", change)
                              .Flag("upsert", true)
                              .Object("hint", ById())));
  }
  if (noted_guards_) {
    for (auto& [group, stamp] : *noted_guards_) stamp = stamp.value_or(0) + 1;
  }
  SHEAF_TRY(updates.Send());
  return updates.all_matched() ? Status() : Unmatched();
}

Status Attempt::Run(Request& request) {
  Step step(*this);
  request.outcome = request.body(step);
  if (request.outcome) step.Keep();
  return health_;
}

Status Attempt::Commit() {
  if (!writes_.empty() || touched_.size() > 1 || reads_elsewhere_ ||
      (has_read_outside_ && has_read_inside_)) {
    SHEAF_TRY(Read({}));
    SHEAF_TRY(CheckNotedGuards());
    if (!writes_.empty() || !touched_.empty()) SHEAF_TRY(Write());
  }
  // A write has its fence, but what the attempt only read may have come through a stale path.
  SHEAF_TRY(membership_.AwaitLease(process_));
  Status committed = transaction_.Commit(!writes_.empty());
  if (!committed && committed.error().code == Code::kOutcomeUnknown && fence_) {
    fences_.Retire(*fence_);
    membership_.FenceUnknownCommit(*fence_);
  }
  return committed;
}

Status Attempt::Read(std::span<const std::string> keys) {
  const bool reads_guards = !std::exchange(has_read_guards_, true);
  SHEAF_TRY(Fetch(find_, keys, stored_, reads_guards ? &guards_ : nullptr));
  if (!reads_guards) return {};
  for (const auto& [group, stamp] : guards_) last_stamp_ = std::max(last_stamp_, stamp.value_or(0));
  return {};
}

Status Attempt::ReadOne(std::string_view key) {
  const auto guard = guards_.find(GroupOf(key));
  if (shared_reads_ == nullptr || has_read_guards_ || guards_.size() != 1 ||
      guard == guards_.end() || !shared_reads_->TryWithGuard(key, stored_, guard->second)) {
    return Read({{std::string(key)}});
  }
  has_read_guards_ = has_read_outside_ = true;
  last_stamp_ = guard->second.value_or(0);
  return {};
}

Status Attempt::ChooseFence() {
  const std::string_view key =
      touched_.empty() ? std::string_view(writes_.begin()->first) : *touched_.begin();
  SHEAF_ASSIGN(const std::string session, transaction_.SessionId());
  // Any fence is safe. One on a shard that the attempt writes anyway is cheaper.
  if (std::optional<Fence> near = fences_.Find(process_, session, key)) fence_ = std::move(near);
  if (fence_) return {};
  unfenced_key_ = key;
  return Busy();
}

void Attempt::Touch(std::string_view key) {
  if (const auto group = guards_.find(GroupOf(key)); group != guards_.end()) {
    touched_.insert(group->first);
  } else {
    reads_elsewhere_ = true;
    if (health_ && lacks_noted_guards()) health_ = CheckNotedGuards();
  }
}

Status Attempt::CheckNotedGuards() const {
  if (!reads_elsewhere_ || guards_.empty() || noted_guards_ == guards_) return {};
  return Busy();
}

Status Attempt::Write() {
  const auto is_absent = [this](std::string_view key) {
    const auto row = stored_.find(key);
    return row != stored_.end() && !row->second;
  };
  std::size_t fresh = 0;
  for (const auto& [key, write] : writes_) fresh += is_absent(key);
  for (const std::string_view group : touched_) fresh += !guards_.find(group)->second;
  const bool inserts_apart = fresh >= kInsertsWorthATrip;

  Statements inserts(transaction_, "insert", "documents");
  Statements updates(transaction_, "update", "updates");
  Statements deletes(transaction_, "delete", "deletes");
  if (!std::exchange(has_written_fence_, true)) {
    SHEAF_TRY(ChooseFence());
    SHEAF_TRY(updates.Add(FenceUpdate(*fence_)));
  }
  const auto put = [&](Document identity, const Document& content, bool is_new) {
    if (is_new && inserts_apart) return inserts.Add(identity.Merge(content));
    Document update;
    update.Object("q", identity).Object("u", Document().Object("$set", content));
    return updates.Add(update.Flag("upsert", true).Object("hint", ById()));
  };

  // A new stamp, since MongoDB skips an update that changes nothing.
  const Document stamp = std::move(Document().Int("t", membership_.Stamp(last_stamp_)));
  IdList restamped;
  for (const std::string_view group : touched_) {
    const std::optional<Nanos> seen = guards_.find(group)->second;
    if (!seen) {
      Document guard = Identity(GuardId(group), group);
      // A guard that was made since the read then fails the upsert, as a duplicate.
      if (has_read_outside_ && !inserts_apart) guard.Object("t", Document().Flag("$exists", false));
      SHEAF_TRY(put(std::move(guard), stamp, /*is_new=*/true));
    } else if (has_read_outside_) {
      SHEAF_TRY(updates.Add(Document()
                                .Object("q", Identity(GuardId(group), group).Int("t", *seen))
                                .Object("u", Document().Object("$set", stamp))
                                .Object("hint", ById())));
    } else {
      restamped.Add(GuardId(group), group);
    }
  }
  IdList deleted;
  for (const auto& [key, write] : writes_) {
    if (!write.deletes) {
      SHEAF_TRY(
          put(Identity(TextOf(key), key), Document().Bytes("v", write.value), is_absent(key)));
    } else if (!is_absent(key)) {
      deleted.Add(TextOf(key), GroupOf(key));
    }
  }
  SHEAF_TRY(restamped.AddTo(updates, Document()
                                         .Object("u", Document().Object("$set", stamp))
                                         .Flag("multi", restamped.size() > 1)));
  SHEAF_TRY(deleted.AddTo(deletes, Document().Int("limit", deleted.size() > 1 ? 0 : 1)));
  SHEAF_TRY(updates.Send());
  if (!updates.all_matched()) return Unmatched();
  SHEAF_TRY(inserts.Send());
  return deletes.Send();
}

// Either a guard that was read outside the transaction has changed, or else the fence is gone.
Failure Attempt::Unmatched() {
  if (!has_read_outside_ && fence_) fences_.Retire(*fence_);
  return Busy();
}

}  // namespace sheaf::engine::mongo
