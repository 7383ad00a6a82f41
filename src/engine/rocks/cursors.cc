#include "engine/rocks/cursors.h"

#include "engine/rocks/block_watch.h"

namespace sheaf::engine::rocks {
namespace {

class RocksCursor final : public Cursor {
 public:
  RocksCursor(rocksdb::DB& db, rocksdb::ReadOptions options, KeyRange range, Direction direction)
      : range_(std::move(range)),
        lower_(range_.begin),
        upper_(range_.end),
        forward_(direction == Direction::kForward) {
    if (range_.empty()) return;
    options.iterate_lower_bound = &lower_;
    options.iterate_upper_bound = &upper_;
    // The Bloom filters may rule files out only while every seek stays inside one group.
    options.total_order_seek = SoleGroupOf(range_).empty();
    iterator_.reset(db.NewIterator(options));
    Seek(forward_ ? range_.begin : range_.end);
  }

  Status status() const override {
    return ToStatus(iterator_ && failure_.ok() ? iterator_->status() : failure_);
  }

  void Next() override {
    const BlockWatch watch(failure_);
    if (forward_) {
      iterator_->Next();
    } else {
      iterator_->Prev();
    }
    Load();
  }

  void SkipTo(std::string_view bound) override {
    if (!valid_ || (forward_ ? bound <= key_ : bound > key_)) return;
    if (forward_ ? bound >= range_.end : bound <= range_.begin) {
      valid_ = false;
    } else {
      Seek(bound);
    }
  }

 private:
  void Seek(std::string_view bound) {
    const BlockWatch watch(failure_);
    if (forward_) {
      iterator_->Seek(bound);
    } else {
      iterator_->SeekForPrev(bound);
      if (iterator_->Valid() && iterator_->key() == bound) iterator_->Prev();
    }
    Load();
  }

  void Load() {
    valid_ = failure_.ok() && iterator_->Valid();
    if (!valid_) return;
    key_ = iterator_->key().ToStringView();
    value_ = iterator_->value().ToStringView();
  }

  const KeyRange range_;
  const rocksdb::Slice lower_;
  const rocksdb::Slice upper_;
  const bool forward_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
  rocksdb::Status failure_;
};

}  // namespace

Status ToStatus(const rocksdb::Status& status) {
  if (status.ok()) return {};
  // Only the options of a non-blocking session let a call stop short.
  if (status.IsIncomplete()) return Fail(Code::kWouldBlock);
  return Fail(Code::kStorage, "{}", status.ToString());
}

std::string_view SoleGroupOf(const KeyRange& range) {
  const std::string_view group = GroupOf(range.begin);
  return range.end.starts_with(group) ? group : std::string_view();
}

std::unique_ptr<Cursor> OpenCursor(rocksdb::DB& db, rocksdb::ReadOptions options, KeyRange range,
                                   Direction direction) {
  return std::make_unique<RocksCursor>(db, std::move(options), std::move(range), direction);
}

}  // namespace sheaf::engine::rocks
