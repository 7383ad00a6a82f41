#include "engine/rocks/cursors.h"

namespace sheaf::engine {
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

  Status status() const override { return iterator_ ? ToStatus(iterator_->status()) : Status(); }

  void Next() override {
    forward_ ? iterator_->Next() : iterator_->Prev();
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
    if (forward_) {
      iterator_->Seek(bound);
    } else {
      iterator_->SeekForPrev(bound);
      if (iterator_->Valid() && iterator_->key() == bound) iterator_->Prev();
    }
    Load();
  }

  void Load() {
    valid_ = iterator_->Valid();
    if (!valid_) return;
    key_ = iterator_->key().ToStringView();
    value_ = iterator_->value().ToStringView();
  }

  const KeyRange range_;
  const rocksdb::Slice lower_;
  const rocksdb::Slice upper_;
  const bool forward_;
  std::unique_ptr<rocksdb::Iterator> iterator_;
};

class OverlaidCursor final : public Cursor {
 public:
  OverlaidCursor(rocksdb::DB& db, const PendingWrites& writes, KeyRange range, Direction direction)
      : writes_(writes),
        range_(std::move(range)),
        forward_(direction == Direction::kForward),
        stored_(db, {}, range_, direction) {
    SeekWrite(forward_ ? range_.begin : range_.end);
    Settle();
  }

  Status status() const override { return stored_.status(); }

  void Next() override {
    on_write_ ? StepWrite() : stored_.Next();
    Settle();
  }

  void SkipTo(std::string_view bound) override {
    if (!valid_ || (forward_ ? bound <= key_ : bound > key_)) return;
    SeekWrite(bound);
    stored_.SkipTo(bound);
    Settle();
  }

 private:
  void SeekWrite(std::string_view bound) {
    write_ = writes_.lower_bound(bound);
    if (!forward_) StepWrite();
  }

  // In reverse too, `end` stands for "no more".
  void StepWrite() {
    write_ = forward_                    ? std::next(write_)
             : write_ == writes_.begin() ? writes_.end()
                                         : std::prev(write_);
  }

  // Lands on whichever side comes first, passing over the stored rows that a write hides.
  void Settle() {
    for (; write_ != writes_.end() && range_.Contains(write_->first); StepWrite()) {
      const std::string_view key = write_->first;
      if (stored_.valid() && (forward_ ? stored_.key() < key : stored_.key() > key)) break;
      if (stored_.valid() && stored_.key() == key) stored_.Next();
      if (write_->second.deletes) continue;
      valid_ = on_write_ = true;
      key_ = key;
      value_ = write_->second.value;
      return;
    }
    on_write_ = false;
    valid_ = stored_.valid();
    key_ = stored_.key();
    value_ = stored_.value();
  }

  const PendingWrites& writes_;
  const KeyRange range_;
  const bool forward_;
  RocksCursor stored_;
  PendingWrites::const_iterator write_;
  bool on_write_ = false;
};

}  // namespace

Status ToStatus(const rocksdb::Status& status) {
  if (status.ok()) return {};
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

std::unique_ptr<Cursor> OpenOverlaidCursor(rocksdb::DB& db, const PendingWrites& writes,
                                           KeyRange range, Direction direction) {
  if (writes.empty()) return OpenCursor(db, {}, std::move(range), direction);
  return std::make_unique<OverlaidCursor>(db, writes, std::move(range), direction);
}

}  // namespace sheaf::engine
