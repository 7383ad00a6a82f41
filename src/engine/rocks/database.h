#pragma once

#include <rocksdb/db.h>

#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "base/hash.h"
#include "engine/engine.h"
#include "engine/rocks/disk_room.h"
#include "engine/rocks/group_locks.h"
#include "engine/rocks/open_stamps.h"
#include "engine/rocks/range_cache.h"
#include "engine/rocks/sync_mark.h"
#include "engine/watch_list.h"

// What the sessions of one embedded engine share. They keep these invariants:
//
// 1. A transaction holds its groups in `groups` from its first read until it has committed. It
//    takes them before any `publish`.
// 2. A commit holds `publish` on the stripes of all its keys, in ascending order, while it writes
//    to RocksDB and updates the row cache and `last_write`. A point read holds `publish` on its
//    key's stripe. So no reader sees part of a commit, or puts a stale row in the cache, and none
//    waits for a transaction that is still deciding. Rows that are appended or mostly scanned have
//    neither stripe nor cache.
// 3. A session's ticket is at least `last_write` of every stripe that it read, and at least the
//    sequence number of every snapshot that it took.
// 4. No lock is held while the log is synced for a reply.
// 5. Nothing is written to RocksDB that `room` has not admitted.
// 6. Nothing but the engine's own rows is written to RocksDB without a RangeCache::Change.
namespace sheaf::engine::rocks {

// Groups share a fixed number of these, by hash. Each is held only for a moment.
struct alignas(32) Stripe {
  std::mutex publish;
  Ticket last_write = 0;  // Guarded by `publish`.
};

struct Database {
  static constexpr std::size_t kStripes = 4096;
  static constexpr std::size_t kWindowStripes = 64;

  Database(std::unique_ptr<rocksdb::DB> opened, DiskRoom& room, SyncMark& mark,
           std::size_t row_cache_bytes, const Clock& clock)
      : db(std::move(opened)),
        room(room),
        mark(mark),
        cache(row_cache_bytes),
        ranges(row_cache_bytes / 2, cache),
        clock(clock) {}

  // Groups with one header stay within a window, so that two batches of neighbouring keys seldom
  // wait for each other, though each holds many stripes.
  Stripe& StripeOf(std::string_view key) {
    const std::size_t window = Hash(key.substr(0, kKeyHeaderBytes));
    return stripes[(window + Hash(GroupOf(key)) % kWindowStripes) % kStripes];
  }

  // A stamp above the ceiling could be given out again after a restart.
  Nanos SettledStamp() const { return std::min(open_stamps.floor(), stamp_ceiling.load()); }

  const std::unique_ptr<rocksdb::DB> db;
  DiskRoom& room;
  SyncMark& mark;
  RowCache cache;
  RangeCache ranges;
  GroupLocks groups;
  std::vector<Stripe> stripes{kStripes};

  // No older snapshot uses the row cache, since it may still see a range that was dropped.
  std::atomic<Ticket> last_drop = 0;

  const Clock& clock;
  std::atomic<Nanos> last_stamp = 0;
  // No row holds a stamp above this. It enters the log before any row that relies on it.
  std::atomic<Nanos> stamp_ceiling = 0;
  std::mutex stamp_ceiling_mutex;

  OpenStamps open_stamps{last_stamp};
  WatchList topic_watches;
  WatchList stamp_watches;
};

// The stamp ceiling that the last run left.
Result<Nanos> ReadStampCeiling(rocksdb::DB& db);

std::unique_ptr<Session> OpenRocksSession(Database& database, SessionMode mode,
                                          WaitObserver* waits);

// A fixed view whose reads leave the caches alone.
std::unique_ptr<Reader> OpenSnapshot(rocksdb::DB& db);

}  // namespace sheaf::engine::rocks
