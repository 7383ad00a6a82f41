#include "engine/rocks/cached_cursor.h"

#include "base/hash.h"
#include "engine/rocks/cursors.h"

namespace sheaf::engine::rocks {
namespace {

// A cached row is fetched into the processor's cache this far ahead.
constexpr std::size_t kLookAheadBytes = 2048;
constexpr std::size_t kCacheLineBytes = 64;
constexpr std::size_t kLongScanBytes = 8 * kRunBytes;

// It is either on a cached run, or on RocksDB's rows in a gap between runs. It cuts a gap into
// chunks of a run's size, and copies those that an earlier scan has been through.
class CachedCursor final : public Cursor {
 public:
  CachedCursor(rocksdb::DB& db, const rocksdb::ReadOptions& options, RangeCache& cache,
               KeyRange range)
      : db_(db),
        options_(options),
        cache_(cache),
        reach_(ReachOf(range)),
        end_(std::move(range.end)) {
    draft_.as_of = options.snapshot->GetSequenceNumber();
    MoveTo(std::move(range.begin));
  }
  ~CachedCursor() override { LeaveChunk(); }

  Status status() const override { return stored_ ? stored_->status() : Status(); }

  void Next() override {
    if (run_) {
      if (++row_ < end_row_) {
        ShowCached();
      } else {
        MoveTo(run_->range.end);
      }
      return;
    }
    stored_->Next();
    if (!ShowStored()) MoveTo(draft_.range.end);
  }

  void SkipTo(std::string_view bound) override {
    if (!valid_ || bound <= key_) return;
    if (run_) {
      row_ = run_->LowerBound(bound);
      if (row_ < end_row_) return ShowCached();
    }
    std::string target(bound);
    LeaveChunk();
    MoveTo(std::move(target));
  }

 private:
  void MoveTo(std::string key) {
    valid_ = false;
    for (; key < end_ && status(); key = run_ ? run_->range.end : draft_.range.end) {
      draft_.range.end = end_;
      run_ = cache_.Find(key, draft_.as_of, draft_.range.end, reach_);
      if (run_ ? EnterRun(key) : EnterChunk(key)) return;
    }
  }

  // These three return whether there is a row to show.
  bool EnterRun(std::string_view key) {
    row_ = run_->LowerBound(key);
    end_row_ = run_->range.end <= end_ ? run_->size() : run_->LowerBound(end_);
    if (row_ < end_row_) ShowCached();
    return valid_;
  }

  bool EnterChunk(const std::string& key) {
    // Filling RocksDB's cache costs a long scan more than reading its blocks twice would.
    const bool was_long = IsLong();
    passed_bytes_ += std::exchange(chunk_bytes_, 0);
    if (IsLong() && !was_long) stored_.reset();
    if (stored_) {
      stored_->SkipTo(key);
    } else {
      KeyRange rest{key, end_};
      rocksdb::ReadOptions options = options_;
      // Scans that outgrow the range cache would only push the blocks in use out of RocksDB's.
      const std::string_view group = SoleGroupOf(rest);
      const bool is_full = cache_.IsFull();
      options.fill_cache = !group.empty() || (!is_full && !IsLong());
      // Scans of one group seldom start at the same key twice. Streams and feeds are read only
      // once.
      revisits_group_ =
          !group.empty() && !is_full && !IsMostlyScanned(group) && cache_.Wants(group);
      stored_ = OpenCursor(db_, options, std::move(rest), Direction::kForward);
    }
    draft_.range.begin = key;
    draft_.bytes.clear();
    draft_.starts.resize(1);
    ends_early_ = draft_.range.end != end_;
    copies_ = std::exchange(revisits_group_, false) || cache_.Wants(key);
    return ShowStored();
  }

  // Where the chunk ends, `draft_.range.end` is left as the place to go on from.
  bool ShowStored() {
    valid_ = stored_->valid() && (!ends_early_ || stored_->key() < draft_.range.end);
    if (valid_ && IsChunkComplete()) {
      draft_.range.end = stored_->key();
      valid_ = false;
    }
    if (!valid_) {
      if (copies_ && stored_->status()) cache_.Offer(draft_, reach_);
      return false;
    }
    key_ = stored_->key();
    value_ = stored_->value();
    chunk_bytes_ += key_.size() + value_.size();
    // Beside so large a row, RocksDB's step costs nothing.
    copies_ &= value_.size() < kRunBytes;
    if (copies_) draft_.Add(key_, value_);
    return true;
  }

  // A long scan goes in steps, which seldom begin where they did last time. So its chunks end at
  // keys that their hashes choose, and soon begin where the last scan's did.
  bool IsChunkComplete() const {
    constexpr std::size_t kMeanExcess = kRunBytes / 4;
    if (reach_ == Reach::kOneGroup) return chunk_bytes_ >= kRunBytes;
    if (chunk_bytes_ < kRunBytes - kMeanExcess) return false;
    const std::size_t row_bytes = stored_->key().size() + stored_->value().size();
    // With the cache's own seed, the chosen keys would crowd into a few of its slots.
    return chunk_bytes_ >= 2 * kRunBytes ||
           Hash(stored_->key(), /*seed=*/1) % kMeanExcess < row_bytes;
  }

  bool IsLong() const { return reach_ == Reach::kManyGroups && passed_bytes_ >= kLongScanBytes; }

  void ShowCached() {
    valid_ = true;
    key_ = run_->key(row_);
    value_ = run_->value(row_);
    const std::size_t bytes = std::min(key_.size() + value_.size(), kLookAheadBytes);
    for (std::size_t byte = 0; byte < bytes; byte += kCacheLineBytes) {
      __builtin_prefetch(key_.data() + kLookAheadBytes + byte);
    }
  }

  void LeaveChunk() {
    if (!valid_ || run_ || !copies_) return;
    draft_.range.end.assign(key_).push_back('\0');
    cache_.Offer(draft_, reach_);
  }

  rocksdb::DB& db_;
  const rocksdb::ReadOptions& options_;
  RangeCache& cache_;
  const Reach reach_;
  const std::string end_;

  std::shared_ptr<const Run> run_;
  std::size_t row_ = 0;
  std::size_t end_row_ = 0;

  std::unique_ptr<Cursor> stored_;  // Opened at the first gap.
  Run draft_;
  std::size_t passed_bytes_ = 0;  // Of the chunks before this one.
  std::size_t chunk_bytes_ = 0;
  bool ends_early_ = false;  // The gap ends before the cursor's range does.
  bool revisits_group_ = false;
  bool copies_ = false;
};

}  // namespace

std::unique_ptr<Cursor> OpenCachedCursor(rocksdb::DB& db, const rocksdb::ReadOptions& options,
                                         RangeCache& cache, KeyRange range) {
  return std::make_unique<CachedCursor>(db, options, cache, std::move(range));
}

}  // namespace sheaf::engine::rocks
