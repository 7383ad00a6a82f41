#include "engine/pending_writes.h"

namespace sheaf::engine {
namespace {

class OverlaidCursor final : public Cursor {
 public:
  OverlaidCursor(std::unique_ptr<Cursor> stored, const PendingWrites& writes, KeyRange range,
                 Direction direction)
      : writes_(writes),
        range_(std::move(range)),
        forward_(direction == Direction::kForward),
        stored_(std::move(stored)) {
    SeekWrite(forward_ ? range_.begin : range_.end);
    Settle();
  }

  Status status() const override { return stored_->status(); }

  void Next() override {
    if (on_write_) {
      StepWrite();
    } else {
      stored_->Next();
    }
    Settle();
  }

  void SkipTo(std::string_view bound) override {
    if (!valid_ || (forward_ ? bound <= key_ : bound > key_)) return;
    SeekWrite(bound);
    stored_->SkipTo(bound);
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
    valid_ = false;
    if (!stored_->valid() && !stored_->status()) return;
    for (; write_ != writes_.end() && range_.Contains(write_->first); StepWrite()) {
      const std::string_view key = write_->first;
      if (stored_->valid() && (forward_ ? stored_->key() < key : stored_->key() > key)) break;
      if (stored_->valid() && stored_->key() == key) stored_->Next();
      if (write_->second.deletes) continue;
      valid_ = on_write_ = true;
      key_ = key;
      value_ = write_->second.value;
      return;
    }
    on_write_ = false;
    valid_ = stored_->valid();
    key_ = stored_->key();
    value_ = stored_->value();
  }

  const PendingWrites& writes_;
  const KeyRange range_;
  const bool forward_;
  const std::unique_ptr<Cursor> stored_;
  PendingWrites::const_iterator write_;
  bool on_write_ = false;
};

}  // namespace

void RecordWrite(PendingWrites& writes, std::string_view key, std::string_view value,
                 bool deletes) {
  // An arena frees nothing until the end, and a transaction may replace a large value many times.
  constexpr std::size_t kLargestInArena = 4 * limits::kKiB;
  std::pmr::string bytes(value, value.size() <= kLargestInArena ? writes.get_allocator().resource()
                                                                : std::pmr::new_delete_resource());
  const auto write = writes.lower_bound(key);
  if (write == writes.end() || write->first != key) {
    writes.emplace_hint(write, key, PendingWrite{std::move(bytes), deletes});
    return;
  }
  // Assigning would keep the old value's allocator.
  std::destroy_at(&write->second);
  std::construct_at(&write->second, PendingWrite{std::move(bytes), deletes});
}

void RecordAppend(PendingWrites& writes, std::string_view key, std::string_view value) {
  writes.emplace_hint(
      writes.end(), key,
      PendingWrite{.value = std::pmr::string(value, writes.get_allocator()), .appends = true});
}

std::unique_ptr<Cursor> Overlay(std::unique_ptr<Cursor> stored, const PendingWrites& writes,
                                KeyRange range, Direction direction) {
  if (writes.empty()) return stored;
  return std::make_unique<OverlaidCursor>(std::move(stored), writes, std::move(range), direction);
}

}  // namespace sheaf::engine
