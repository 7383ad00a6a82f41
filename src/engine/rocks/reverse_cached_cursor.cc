#include "engine/rocks/cached_cursor.h"
#include "engine/rocks/cursors.h"

namespace sheaf::engine::rocks {
namespace {

// The mirror of the forward cursor. It gathers a chunk's rows from the last to the first.
class ReverseCachedCursor final : public Cursor {
 public:
  ReverseCachedCursor(rocksdb::DB& db, const rocksdb::ReadOptions& options, RangeCache& cache,
                      KeyRange range)
      : db_(db),
        options_(options),
        cache_(cache),
        reach_(ReachOf(range)),
        begin_(std::move(range.begin)) {
    draft_.as_of = options.snapshot->GetSequenceNumber();
    MoveBelow(std::move(range.end));
  }
  ~ReverseCachedCursor() override { LeaveChunk(); }

  Status status() const override { return stored_ ? stored_->status() : Status(); }

  void Next() override {
    if (run_) {
      if (!ShowCachedBelow(row_)) MoveBelow(run_->range.begin);
      return;
    }
    stored_->Next();
    if (!ShowStored()) MoveBelow(draft_.range.begin);
  }

  void SkipTo(std::string_view bound) override {
    if (!valid_ || bound > key_) return;
    if (run_ && ShowCachedBelow(run_->LowerBound(bound))) return;
    std::string target(bound);
    LeaveChunk();
    MoveBelow(std::move(target));
  }

 private:
  void MoveBelow(std::string bound) {
    valid_ = false;
    for (; bound > begin_ && status(); bound = run_ ? run_->range.begin : draft_.range.begin) {
      draft_.range.begin = begin_;
      run_ = cache_.FindBelow(bound, draft_.as_of, draft_.range.begin, reach_);
      if (run_ ? EnterRun(bound) : EnterChunk(bound)) return;
    }
  }

  // These four return whether there is a row to show.
  bool EnterRun(std::string_view bound) {
    first_row_ = run_->LowerBound(begin_);
    return ShowCachedBelow(run_->range.end == bound ? run_->size() : run_->LowerBound(bound));
  }

  bool EnterChunk(const std::string& bound) {
    if (stored_) {
      stored_->SkipTo(bound);
    } else {
      stored_ = OpenCursor(db_, options_, {begin_, bound}, Direction::kReverse);
    }
    draft_.range.end = bound;
    draft_.bytes.clear();
    draft_.starts.resize(1);
    chunk_bytes_ = 0;
    copies_ = cache_.Wants(bound);
    return ShowStored();
  }

  bool ShowCachedBelow(std::size_t row) {
    if (row <= first_row_) return false;
    row_ = row - 1;
    key_ = run_->key(row_);
    value_ = run_->value(row_);
    return valid_ = true;
  }

  // Where the chunk ends, `draft_.range.begin` is left as the place to go on below.
  bool ShowStored() {
    valid_ = stored_->valid() && stored_->key() >= draft_.range.begin;
    if (valid_ && chunk_bytes_ >= kRunBytes) {
      draft_.range.begin.assign(stored_->key()).push_back('\0');
      valid_ = false;
    }
    if (!valid_) {
      if (copies_ && stored_->status()) OfferDraft();
      return false;
    }
    key_ = stored_->key();
    value_ = stored_->value();
    chunk_bytes_ += key_.size() + value_.size();
    copies_ &= value_.size() < kRunBytes;
    if (copies_) draft_.Add(key_, value_);
    return true;
  }

  void LeaveChunk() {
    if (!valid_ || run_ || !copies_) return;
    draft_.range.begin = key_;
    OfferDraft();
  }

  void OfferDraft() {
    Run run{draft_.range, draft_.as_of};
    for (std::size_t row = draft_.size(); row-- > 0;) run.Add(draft_.key(row), draft_.value(row));
    cache_.Offer(run, reach_);
  }

  rocksdb::DB& db_;
  const rocksdb::ReadOptions& options_;
  RangeCache& cache_;
  const Reach reach_;
  const std::string begin_;

  std::shared_ptr<const Run> run_;
  std::size_t row_ = 0;
  std::size_t first_row_ = 0;

  std::unique_ptr<Cursor> stored_;  // Opened at the first gap.
  Run draft_;
  std::size_t chunk_bytes_ = 0;
  bool copies_ = false;
};

}  // namespace

std::unique_ptr<Cursor> OpenReverseCachedCursor(rocksdb::DB& db,
                                                const rocksdb::ReadOptions& options,
                                                RangeCache& cache, KeyRange range) {
  return std::make_unique<ReverseCachedCursor>(db, options, cache, std::move(range));
}

}  // namespace sheaf::engine::rocks
