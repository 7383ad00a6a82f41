#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "engine/pending_writes.h"
#include "engine/rocks/row_cache.h"

namespace sheaf::engine::rocks {

// A write costs the next scan one run, and each run costs a lookup.
inline constexpr std::size_t kRunBytes = 32 * limits::kKiB;

// All the rows of a range, as one snapshot saw them, side by side in memory.
struct Run {
  KeyRange range;
  Ticket as_of = 0;
  std::string bytes;
  // Where each key and each value starts in `bytes`, and then its end.
  std::vector<std::uint32_t> starts = {0};

  std::size_t size() const { return starts.size() / 2; }
  std::string_view key(std::size_t row) const { return Part(2 * row); }
  std::string_view value(std::size_t row) const { return Part(2 * row + 1); }
  // The first row at or above `bound`.
  std::size_t LowerBound(std::string_view bound) const;

  void Add(std::string_view key, std::string_view value) {
    starts.push_back(bytes.append(key).size());
    starts.push_back(bytes.append(value).size());
  }

 private:
  std::string_view Part(std::size_t part) const {
    return {bytes.data() + starts[part], starts[part + 1] - starts[part]};
  }
};

// The runs that scans keep coming back to. Stepping through one costs a tenth of what RocksDB's
// iterator does. Safe to use from any thread.
//
// No write to a cached run's range has begun since its `as_of`, so every later snapshot may read
// it. A write removes the runs that it touches before it reaches RocksDB, and a run is let in only
// if no write that is under way, or newer than it, touches it.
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
  std::shared_ptr<const Run> Find(std::string_view key, Ticket snapshot, std::string& gap_end);
  // The same for the keys just below `bound`. It raises `gap_begin`.
  std::shared_ptr<const Run> FindBelow(std::string_view bound, Ticket snapshot,
                                       std::string& gap_begin);

  // Whether to offer the run that a scan enters here. What is read only once is not worth a copy. A
  // full cache wants few, or repeated scans of a larger table would evict each run before its next
  // use.
  bool Wants(std::string_view key);
  void Offer(const Run& run);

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

  // These need `mutex_`.
  bool IsCurrent(const Run& run) const;
  Runs::iterator Remove(Runs::iterator entry);

  const std::size_t budget_;
  RowCache& rows_;

  std::mutex mutex_;
  Runs runs_;
  Runs::iterator eviction_hand_ = runs_.end();
  std::size_t used_bytes_ = 0;
  std::vector<const Change*> changes_;
  // The latest writes, in a ring. Those that it has lost are no newer than `forgotten_`.
  std::array<Written, 1024> recent_;
  std::size_t newest_ = 0;
  Ticket forgotten_ = 0;

  std::array<std::atomic<std::uint16_t>, 1 << 16> visited_{};
  std::atomic<std::uint32_t> revisits_while_full_ = 0;
};

}  // namespace sheaf::engine::rocks
