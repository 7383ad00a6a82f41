#include <rocksdb/snapshot.h>
#include <rocksdb/write_batch.h>

#include <algorithm>
#include <array>
#include <cassert>
#include <chrono>

#include "base/bytes.h"
#include "base/metrics.h"
#include "engine/pending_writes.h"
#include "engine/rocks/cached_cursor.h"
#include "engine/rocks/cursors.h"
#include "engine/rocks/database.h"
#include "engine/rocks/local_files.h"

namespace sheaf::engine::rocks {
namespace {

using namespace std::literals;

constexpr std::string_view kStampCeilingKey = "\0\0\0\0\0\0\0\0\0\0.stamp"sv;
// The ceiling is rewritten this often, and stamps may run this far ahead after a quick restart.
constexpr Nanos kStampLease = kNanosPerSecond / 20;
// About what handing a request to another thread costs.
constexpr auto kLongestSpin = 30us;
// How many deleted or replaced rows an event loop steps over at a time.
constexpr std::uint64_t kNonBlockingSkips = 1000;
// A commit of this many rows is part of a load, which must not push the rows in use out of the
// cache.
constexpr std::size_t kBulkRows = 100;
// A load that lies among stored rows looks for a vacant span only once in this many commits.
constexpr std::uint64_t kBatchesAfterMiss = 16;
// A commit that only removes may still put a note this long for each row that it deletes.
constexpr std::int64_t kNoteBytes = 16;
// A job may have to store this much of its progress before it can free anything.
constexpr std::int64_t kJobNoteBytes = 512;

Result<bool> ReadStored(rocksdb::DB& db, const rocksdb::ReadOptions& options, std::string_view key,
                        std::string& value) {
  rocksdb::PinnableSlice found;
  const rocksdb::Status status = db.Get(options, db.DefaultColumnFamily(), key, &found);
  if (status.IsNotFound()) return false;
  SHEAF_TRY(ToStatus(status));
  value.assign(found.data(), found.size());
  return true;
}

bool HasStripe(std::string_view key, const PendingWrite& write) {
  return !write.appends && !IsMostlyScanned(key);
}

void PrefetchCached(Database& database, std::size_t count, PointReader::KeyAt key_at) {
  if (count < 2) return;
  database.cache.Prefetch(count, [&](std::size_t i) {
    const std::string_view key = key_at(i);
    if (!key.empty()) __builtin_prefetch(&database.StripeOf(key));
    return key;
  });
}

// Fails only at the immediate mode, when the holder does not let go soon.
bool Lock(std::mutex& mutex, SessionMode mode) {
  if (mutex.try_lock()) return true;
  metrics::conflicts.Add();
  if (mode != SessionMode::kNonBlocking) {
    mutex.lock();
    return true;
  }
  const auto deadline = std::chrono::steady_clock::now() + kLongestSpin;
  while (std::chrono::steady_clock::now() < deadline) {
    if (mutex.try_lock()) return true;
  }
  return false;
}

// Holds `publish` on a set of stripes, taken in ascending order.
class StripeLocks {
 public:
  StripeLocks(std::vector<Stripe*>& stripes, SessionMode mode) : stripes_(stripes) {
    std::ranges::sort(stripes);
    stripes.erase(std::unique(stripes.begin(), stripes.end()), stripes.end());
    while (held_ < stripes.size() && Lock(stripes[held_]->publish, mode)) ++held_;
  }
  StripeLocks(const StripeLocks&) = delete;
  ~StripeLocks() {
    while (held_ > 0) stripes_[--held_]->publish.unlock();
  }

  bool complete() const { return held_ == stripes_.size(); }

 private:
  const std::vector<Stripe*>& stripes_;
  std::size_t held_ = 0;
};

class RocksSnapshot final : public Reader {
 public:
  // `database` is null for a view that leaves the caches alone, as it also does if `options` say
  // so.
  RocksSnapshot(rocksdb::DB& db, rocksdb::ReadOptions options, Database* database)
      : db_(db),
        snapshot_(&db),
        options_(std::move(options)),
        database_(database),
        uses_caches_(database != nullptr && options_.fill_cache) {
    options_.snapshot = snapshot_.snapshot();
  }

  Ticket ticket() const { return options_.snapshot->GetSequenceNumber(); }

  Result<bool> Get(std::string_view key, std::string& value) override {
    if (!uses_caches_ || IsMostlyScanned(key)) return ReadStored(db_, options_, key, value);
    Stripe& stripe = database_->StripeOf(key);
    if (const auto lock = LockIfUnchanged(stripe); lock && database_->cache.Get(key, value))
      return true;
    SHEAF_ASSIGN(const bool found, ReadStored(db_, options_, key, value));
    if (const auto lock = LockIfUnchanged(stripe); lock && found) database_->cache.Put(key, value);
    return found;
  }

  Status Prefetch(std::size_t count, KeyAt key_at) override {
    if (uses_caches_) PrefetchCached(*database_, count, key_at);
    return {};
  }

  std::unique_ptr<Cursor> Scan(KeyRange range, Direction direction) override {
    const bool may_meet_own_rows = range.begin < "\1"sv;
    if (!uses_caches_ || may_meet_own_rows) {
      return OpenCursor(db_, options_, std::move(range), direction);
    }
    const auto open = direction == Direction::kForward ? OpenCachedCursor : OpenReverseCachedCursor;
    return open(db_, options_, database_->ranges, std::move(range));
  }

  bool IsCurrent(std::string_view key) override {
    return database_ != nullptr && !IsMostlyScanned(key) &&
           LockIfUnchanged(database_->StripeOf(key));
  }

 private:
  // The row cache has the latest rows, which are this view's if their stripe has had no commit
  // since.
  std::unique_lock<std::mutex> LockIfUnchanged(Stripe& stripe) const {
    std::unique_lock lock(stripe.publish, std::try_to_lock);
    if (lock && std::max(stripe.last_write, database_->last_drop.load()) > ticket()) lock.unlock();
    return lock;
  }

  rocksdb::DB& db_;
  rocksdb::ManagedSnapshot snapshot_;
  rocksdb::ReadOptions options_;
  Database* const database_;
  const bool uses_caches_;
};

class RocksSession final : public Session {
 public:
  RocksSession(Database& database, SessionMode mode, WaitObserver* waits)
      : database_(database), db_(*database.db), mode_(mode), waits_(waits) {
    write_options_.no_slowdown = mode == SessionMode::kNonBlocking;
    read_options_.fill_cache = mode != SessionMode::kBackground;
    if (mode == SessionMode::kNonBlocking)
      read_options_.max_skippable_internal_keys = kNonBlockingSkips;
  }

  Result<bool> Get(std::string_view key, std::string& value) override {
    if (IsMostlyScanned(key)) [[unlikely]] {
      Result<bool> found = ReadUncached(key, value);
      Observe(db_.GetLatestSequenceNumber());
      return found;
    }
    Stripe& stripe = database_.StripeOf(key);
    if (!Lock(stripe.publish, mode_)) return Fail(Code::kWouldBlock);
    const std::lock_guard lock(stripe.publish, std::adopt_lock);
    Observe(stripe.last_write);
    if (database_.cache.Get(key, value)) return true;
    SHEAF_ASSIGN(const bool found, ReadUncached(key, value));
    if (found && read_options_.fill_cache) database_.cache.Put(key, value);
    return found;
  }

  Status Prefetch(std::size_t count, KeyAt key_at) override {
    if (read_options_.fill_cache) PrefetchCached(database_, count, key_at);
    return {};
  }

  Result<std::unique_ptr<Reader>> Snapshot() override {
    auto snapshot = std::make_unique<RocksSnapshot>(db_, read_options_, &database_);
    Observe(snapshot->ticket());
    return snapshot;
  }

  Status Transact(std::span<const std::string_view> groups,
                  absl::FunctionRef<Status(Transaction&)> body) override {
    Status outcome = RunOnGroups(groups, body);
    if (!announced_.empty()) EndAnnouncement(outcome.has_value());
    return outcome;
  }

  Ticket TakeTicket() override { return std::exchange(ticket_, 0); }

 private:
  class OpenTransaction final : public Transaction {
   public:
    explicit OpenTransaction(RocksSession& session)
        : session_(session), arena_(session.arena_.data(), session.arena_.size()) {}

    Result<bool> Get(std::string_view key, std::string& value) override {
      const auto write = writes_.find(key);
      if (write == writes_.end()) return vacant_.Contains(key) ? false : session_.Get(key, value);
      value.assign(write->second.value);
      return !write->second.deletes;
    }

    Status Prefetch(std::size_t count, KeyAt key_at) override {
      if (count < kBulkRows) return session_.Prefetch(count, key_at);
      vacant_ = session_.VacantSpan(count, key_at);
      return {};
    }

    std::unique_ptr<Cursor> Scan(KeyRange range, Direction direction) override {
      auto stored = OpenCursor(session_.db_, session_.read_options_, range, direction);
      session_.Observe(session_.db_.GetLatestSequenceNumber());
      return Overlay(std::move(stored), writes_, std::move(range), direction);
    }

    void Put(std::string_view key, std::string_view value) override {
      assert(value.size() <= kValueBytes);
      RecordWrite(writes_, key, value, /*deletes=*/false);
    }
    void Delete(std::string_view key) override { RecordWrite(writes_, key, {}, /*deletes=*/true); }
    void Append(std::string_view key, std::string_view value) override {
      assert(value.size() <= kValueBytes + sizeof kImageOfRow);
      RecordAppend(writes_, key, value);
    }
    Result<Nanos> Stamp(Nanos above) override { return session_.Stamp(above); }

    void Announce(const Topic& topic) override {
      if (session_.announced_.empty()) session_.database_.open_stamps.Open(session_.slot_);
      MergeTopic(session_.announced_, topic);
    }

    const PendingWrites& writes() const { return writes_; }

   private:
    RocksSession& session_;
    std::pmr::monotonic_buffer_resource arena_;
    PendingWrites writes_{&arena_};
    KeyRange vacant_;  // It had no stored row when it was last prefetched.
  };

  Status RunOnGroups(std::span<const std::string_view> groups,
                     absl::FunctionRef<Status(Transaction&)> body) {
    locked_.assign(groups.begin(), groups.end());
    GroupLocks::Holder locks(database_.groups, locked_);
    if (mode_ != SessionMode::kNonBlocking) {
      locks.Lock(waits_);
    } else if (!locks.TryLock()) {
      return Fail(Code::kWouldBlock);
    }
    OpenTransaction transaction(*this);
    SHEAF_TRY(body(transaction));
    return Commit(transaction.writes());
  }

  void EndAnnouncement(bool has_committed) {
    database_.open_stamps.Close(slot_);
    if (has_committed) {
      for (const Topic& topic : announced_) database_.topic_watches.Fire(topic);
    }
    announced_.clear();
    if (!database_.stamp_watches.empty())
      database_.stamp_watches.FireUpTo(database_.SettledStamp());
  }

  Result<bool> ReadUncached(std::string_view key, std::string& value) {
    if (mode_ != SessionMode::kNonBlocking) return ReadStored(db_, read_options_, key, value);
    NoDiskWait no_wait;
    Result<bool> found = ReadStored(db_, read_options_, key, value);
    if (no_wait.has_missed()) return Fail(Code::kWouldBlock);
    return found;
  }

  // The range from the first key to the last if it holds no row, or else an empty one. A sorted
  // load mostly falls between two rows, and one seek then spares all its lookups.
  KeyRange VacantSpan(std::size_t count, KeyAt key_at) {
    if (mode_ == SessionMode::kNonBlocking || ++batches_since_miss_ < kBatchesAfterMiss) return {};
    KeyRange span{std::string(key_at(0))};
    span.end.assign(key_at(count - 1)).push_back('\0');
    rocksdb::ReadOptions options = read_options_;
    options.max_skippable_internal_keys = kNonBlockingSkips;
    const auto cursor = OpenCursor(db_, options, span, Direction::kForward);
    Observe(db_.GetLatestSequenceNumber());
    if (!span.begin.empty() && !cursor->valid() && cursor->status()) return span;
    batches_since_miss_ = 0;
    return {};
  }

  void Observe(Ticket ticket) { ticket_ = std::max(ticket_, ticket); }

  Status Commit(const PendingWrites& writes) {
    if (writes.empty()) return {};
    SHEAF_TRY(CoverStamps(database_.last_stamp.load()));
    written_.clear();
    std::int64_t growth = 0;
    for (const auto& [key, write] : writes) {
      if (HasStripe(key, write)) written_.push_back(&database_.StripeOf(key));
      if (!write.appends) growth += write.deletes ? -kNoteBytes : std::ssize(write.value);
      const std::string_view name = key;
      SHEAF_TRY(ToStatus(write.deletes ? batch_.Delete(name)
                                       : batch_.Put(name, std::string_view(write.value))));
    }
    Status published = Admit(writes, growth);
    if (published) published = Publish(writes);
    if (batch_.GetDataSize() > limits::kMiB) batch_ = rocksdb::WriteBatch();
    batch_.Clear();
    return published;
  }

  // Asks for the batch's room on the disk. `growth` takes no account of the rows that it replaces.
  Status Admit(const PendingWrites& writes, std::int64_t growth) {
    using enum DiskRoom::Write;
    const bool is_job = mode_ == SessionMode::kBackground;
    const bool adds = growth > (is_job ? kJobNoteBytes : 0);
    Status admitted = database_.room.Admit(batch_.GetDataSize(), adds ? kAdds : kRemoves);
    if (admitted || !adds || !is_job) return admitted;
    // A job may have to rewrite long rows before it can free anything, as when it gives up a copy.
    std::string replaced;
    for (const auto& [key, write] : writes) {
      SHEAF_ASSIGN(const bool exists, write.appends ? false : ReadUncached(key, replaced));
      if (exists) growth -= std::ssize(replaced);
    }
    if (growth > kJobNoteBytes) return admitted;
    return database_.room.Admit(batch_.GetDataSize(), kRemoves);
  }

  Status Publish(const PendingWrites& writes) {
    const bool is_bulk = written_.size() >= kBulkRows;
    const StripeLocks locks(written_, mode_);
    if (!locks.complete()) return Fail(Code::kWouldBlock);
    RangeCache::Change change(database_.ranges, writes);
    SHEAF_TRY(Write(batch_));
    const Ticket ticket = db_.GetLatestSequenceNumber();
    change.Done(ticket);
    Observe(ticket);
    for (Stripe* stripe : written_) stripe->last_write = ticket;
    for (const auto& [key, write] : writes) {
      if (!HasStripe(key, write)) continue;
      if (write.deletes || is_bulk) {
        database_.cache.Erase(key);
      } else {
        database_.cache.Put(key, write.value);
      }
    }
    return {};
  }

  Status Write(rocksdb::WriteBatch& batch) {
    database_.mark.Annotate(batch);
    return ToStatus(db_.Write(write_options_, &batch));
  }

  Result<Nanos> Stamp(Nanos above) {
    const Nanos now = std::max(database_.clock.Now(), above + 1);
    Nanos last = database_.last_stamp.load();
    while (!database_.last_stamp.compare_exchange_weak(last, std::max(now, last + 1))) {
    }
    const Nanos stamp = std::max(now, last + 1);
    // A backup takes a stamp and writes nothing, which must work on a full disk too. A commit tries
    // again.
    Status covered = CoverStamps(stamp);
    if (!covered && covered.error().code == Code::kWouldBlock) return Fail(covered.error());
    return stamp;
  }

  Status CoverStamps(Nanos stamp) {
    if (stamp <= database_.stamp_ceiling.load()) return {};
    if (!Lock(database_.stamp_ceiling_mutex, mode_)) return Fail(Code::kWouldBlock);
    const std::lock_guard lock(database_.stamp_ceiling_mutex, std::adopt_lock);
    if (stamp <= database_.stamp_ceiling.load()) return {};
    std::string ceiling;
    AppendLittle(ceiling, stamp + kStampLease);
    rocksdb::WriteBatch batch;
    SHEAF_TRY(ToStatus(batch.Put(kStampCeilingKey, ceiling)));
    SHEAF_TRY(database_.room.Admit(batch.GetDataSize(), DiskRoom::Write::kRemoves));
    SHEAF_TRY(Write(batch));
    database_.stamp_ceiling.store(stamp + kStampLease);
    return {};
  }

  Database& database_;
  rocksdb::DB& db_;
  const SessionMode mode_;
  WaitObserver* const waits_;
  rocksdb::ReadOptions read_options_;
  rocksdb::WriteOptions write_options_;
  Ticket ticket_ = 0;
  std::uint64_t batches_since_miss_ = kBatchesAfterMiss;
  std::vector<Topic> announced_;  // By the open transaction, which then has `slot_` in the list.
  OpenStamps::Slot slot_;

  // Reused, so that a small transaction allocates nothing.
  std::vector<std::string_view> locked_;
  std::vector<Stripe*> written_;
  rocksdb::WriteBatch batch_;
  std::array<std::byte, 16 * limits::kKiB> arena_;
};

}  // namespace

Result<Nanos> ReadStampCeiling(rocksdb::DB& db) {
  std::string stored;
  SHEAF_TRY(ReadStored(db, {}, kStampCeilingKey, stored));
  return ByteReader(stored).Little<Nanos>();
}

std::unique_ptr<Session> OpenRocksSession(Database& database, SessionMode mode,
                                          WaitObserver* waits) {
  return std::make_unique<RocksSession>(database, mode, waits);
}

std::unique_ptr<Reader> OpenSnapshot(rocksdb::DB& db) {
  rocksdb::ReadOptions uncached;
  uncached.fill_cache = false;
  return std::make_unique<RocksSnapshot>(db, uncached, nullptr);
}

}  // namespace sheaf::engine::rocks
