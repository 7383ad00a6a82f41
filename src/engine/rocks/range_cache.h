#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "engine/pending_writes.h"
#include "engine/rocks/row_cache.h"
#include "engine/rocks/run.h"

namespace sheaf::engine::rocks {

// How far a scan goes. Decompressing a run would slow a scan of one group by far more than its
// share.
enum class Reach : std::uint8_t { kOneGroup, kManyGroups };
Reach ReachOf(const KeyRange& range);

// The runs that scans keep coming back to. Stepping through one costs a tenth of what RocksDB's
// iterator does. Safe to use from any thread.
//
// No write to a cached run's range has begun since its `as_of`, so every later snapshot may read
// it. A write removes the runs that it touches before it reaches RocksDB, and a run is let in only
// if no write that is under way, or newer than it, touches it.
//
// Before it evicts any run, it compresses those that only scans of many groups have used. Reading
// such a run costs a sixth of what RocksDB's iterator does. No run that it returns is compressed.
class RangeCache {
 public:
  // Its memory is taken from that of `rows`, as it is needed.
  RangeCache(std::size_t budget_bytes, RowCache& rows) : budget_(budget_bytes), rows_(rows) {}

  // Must live from before RocksDB gets a write until `Done`, or until the write has failed.
  class Change {
   public:
    Change(RangeCache& cache, const PendingWrites& writes);
    Change(RangeCache& cache, const KeyRange& dropped);
    Change(const Change&) = delete;
    ~Change();

    void Done(Ticket ticket) { ticket_ = ticket; }

   private:
    friend class RangeCache;
    bool Touches(const KeyRange& range) const;

    RangeCache& cache_;
    const PendingWrites* const writes_ = nullptr;  // Null if a range is dropped.
    Ticket ticket_ = 0;
  };

  // The run that holds `key` for this snapshot. If there is none, `gap_end` is lowered to where the
  // next one may start.
  std::shared_ptr<const Run> Find(std::string_view key, Ticket snapshot, std::string& gap_end,
                                  Reach reach = Reach::kOneGroup);
  // The same for the keys just below `bound`. It raises `gap_begin`.
  std::shared_ptr<const Run> FindBelow(std::string_view bound, Ticket snapshot,
                                       std::string& gap_begin, Reach reach);

  // Whether to offer the run that a scan enters here. What is read only once is not worth a copy. A
  // full cache wants few, or repeated scans of a larger table would evict each run before its next
  // use.
  bool Wants(std::string_view key);
  void Offer(const Run& run, Reach reach = Reach::kOneGroup);

  // Whether another run would evict one.
  bool IsFull();

 private:
  struct Entry {
    std::shared_ptr<const Run> run;
    bool was_used = true;
  };
  // By the end of the run's range, so that `upper_bound` finds the only one that can hold a key.
  using Runs = std::map<std::string_view, Entry>;

  struct Written {
    std::string key;
    Ticket ticket = 0;  // Never below the one before.
  };

  using Lock = std::unique_lock<std::mutex>;

  // These hold `lock` when they are called, and let go of it for their slow work.
  std::shared_ptr<const Run> Use(Entry& entry, Reach reach, Lock& lock);
  // Returns whether there is then room for `charge`.
  bool CompressFor(std::size_t charge, Lock& lock);

  // These need `mutex_`.
  void Insert(std::shared_ptr<const Run> run);
  // Does nothing if `old` has left the cache.
  void Replace(const std::shared_ptr<const Run>& old, std::shared_ptr<const Run> run);
  bool IsCurrent(const Run& run) const;
  Runs::iterator Remove(Runs::iterator entry);

  const std::size_t budget_;
  RowCache& rows_;

  std::mutex mutex_;
  Runs runs_;
  Runs::iterator eviction_hand_ = runs_.end();
  std::set<std::string_view> compressible_;  // Keys of `runs_`.
  std::size_t used_bytes_ = 0;
  std::vector<const Change*> changes_;
  // The latest writes, in a ring. Those that it has lost are no newer than `forgotten_`.
  std::array<Written, 1024> recent_;
  std::size_t newest_ = 0;
  Ticket forgotten_ = 0;

  // Each has the marks of the last four keys that hash to it, so a large table's seldom crowd out.
  std::array<std::atomic<std::uint64_t>, 1 << 15> visited_{};
  std::atomic<std::uint32_t> revisits_while_full_ = 0;
};

}  // namespace sheaf::engine::rocks
