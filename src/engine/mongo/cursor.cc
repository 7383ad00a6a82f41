#include "engine/mongo/cursor.h"

#include <algorithm>
#include <bit>

#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::int64_t kFirstBatchRows = 16;
constexpr std::int64_t kLargestBatchRows = 8192;
constexpr std::size_t kBatchBytes = 2 * limits::kMiB;
// A find costs about as much as this many rows.
constexpr std::int64_t kRowsWorthAFind = 128;

class BatchCursor final : public Cursor {
 public:
  BatchCursor(Finder find, KeyRange range, Direction direction)
      : find_(std::move(find)), unread_(std::move(range)), direction_(direction) {
    LoadCurrentRow();
  }

  BatchCursor(std::shared_ptr<const Document> reply, std::vector<Field> rows, Direction direction)
      : direction_(direction),
        reply_(std::move(reply)),
        rows_(std::move(rows)),
        at_(rows_.begin()) {
    LoadCurrentRow();
  }

  Status status() const override { return status_; }

  void Next() override {
    ++at_;
    LoadCurrentRow();
  }

  void SkipTo(std::string_view bound) override {
    if (!valid_ || (forward() ? bound <= key_ : bound > key_)) return;
    const std::string text = TextOf(bound);
    at_ = std::partition_point(at_, rows_.end(), [&](const Field& row) {
      return (row["_id"].text() < text) == forward();
    });
    if (at_ == rows_.end()) {
      if (forward()) {
        unread_.begin = std::max<std::string_view>(unread_.begin, bound);
      } else {
        unread_.end = std::min<std::string_view>(unread_.end, bound);
      }
      SizeBatchAfterSkip();
    } else {
      ++skips_in_batch_;
    }
    LoadCurrentRow();
  }

 private:
  bool forward() const { return direction_ == Direction::kForward; }

  // Short skips cost less in a large batch than with a find each, and long ones the other way
  // round. While they are long, ever rarer larger batches show whether that is still so.
  void SizeBatchAfterSkip() {
    if (skips_in_batch_ * kRowsWorthAFind >= std::ssize(rows_)) return;
    batch_rows_ = std::min(batch_rows_,
                           std::has_single_bit(++long_skips_) ? kRowsWorthAFind : kFirstBatchRows);
  }

  void LoadCurrentRow() {
    if (at_ == rows_.end() && !is_exhausted_ && !unread_.empty()) status_ = ReadBatch();
    valid_ = at_ != rows_.end();
    if (!valid_) return;
    SetKeyOfText(current_key_, (*at_)["_id"].text());
    key_ = current_key_;
    value_ = (*at_)["v"].bytes();
  }

  Status ReadBatch() {
    SHEAF_ASSIGN(Document reply, find_(FindRows(FilterOfRange(unread_), batch_rows_, direction_)));
    reply_ = std::make_shared<const Document>(std::move(reply));
    rows_ = BatchOf(*reply_);
    skips_in_batch_ = 0;
    at_ = rows_.begin();
    is_exhausted_ = std::ssize(rows_) < batch_rows_ && !MayBeCut(*reply_);
    if (rows_.empty()) return {};
    SetKeyOfText(forward() ? unread_.begin : unread_.end, rows_.back()["_id"].text());
    if (forward()) unread_.begin.push_back('\0');
    const auto fitting = static_cast<std::int64_t>(kBatchBytes * rows_.size() / reply_->bytes());
    batch_rows_ =
        std::clamp<std::int64_t>(std::min(batch_rows_ * 8, fitting), 2, kLargestBatchRows);
    return {};
  }

  const Finder find_;
  KeyRange unread_;
  const Direction direction_;
  bool is_exhausted_ = false;
  std::int64_t batch_rows_ = kFirstBatchRows;
  std::int64_t skips_in_batch_ = 0;
  std::uint64_t long_skips_ = 0;
  Status status_;

  std::shared_ptr<const Document> reply_;
  std::vector<Field> rows_;
  std::vector<Field>::iterator at_ = rows_.end();
  std::string current_key_;
};

}  // namespace

std::unique_ptr<Cursor> OpenCursor(Finder find, KeyRange range, Direction direction) {
  return std::make_unique<BatchCursor>(std::move(find), std::move(range), direction);
}

std::unique_ptr<Cursor> OpenCursor(std::shared_ptr<const Document> reply, std::vector<Field> rows,
                                   Direction direction) {
  if (direction == Direction::kReverse) std::ranges::reverse(rows);
  return std::make_unique<BatchCursor>(std::move(reply), std::move(rows), direction);
}

}  // namespace sheaf::engine::mongo
