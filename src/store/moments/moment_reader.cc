#include <algorithm>
#include <chrono>

#include "store/keys/image_keys.h"
#include "store/moments/moment.h"
#include "store/moments/moment_list.h"

namespace sheaf::store {
namespace {

constexpr std::chrono::seconds kViewLife{2};
constexpr std::uint32_t kRowsPerClockRead = 4096;
// A cluster may have given up a snapshot while its reader waited for a client.
constexpr int kViewsPerRead = 3;

class MomentReader final : public engine::Reader {
 public:
  // Only a blocking session's snapshots are fixed on a cluster.
  MomentReader(engine::Engine& engine, MomentId moment)
      : session_(engine.OpenSession(engine.is_shared() ? engine::SessionMode::kBlocking
                                                       : engine::SessionMode::kBackground)),
        moment_(moment) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    Result<bool> found = GetOnce(key, value);
    for (int views = 1; !found && views < kViewsPerRead; ++views) {
      view_.reset();
      found = GetOnce(key, value);
    }
    return found;
  }

  std::unique_ptr<engine::Cursor> Scan(engine::KeyRange range,
                                       engine::Direction direction) override;

 private:
  class Cursor;
  using View = std::shared_ptr<engine::Reader>;

  // A recent snapshot, in which the moment has not ended.
  Result<View> CurrentView() {
    if (view_ != nullptr && !is_view_old()) return view_;
    view_.reset();
    SHEAF_ASSIGN(View view, session_->Snapshot());
    SHEAF_ASSIGN(const MomentList moments, ReadMomentList(*view));
    const auto listed = std::ranges::find(moments, moment_, &ListedMoment::id);
    if (listed == moments.end() || listed->has_ended) {
      return Fail(Code::kGone, "the old rows that it was reading are no longer kept; start again");
    }
    taken_ = std::chrono::steady_clock::now();
    return view_ = std::move(view);
  }
  bool is_view_old() const { return std::chrono::steady_clock::now() > taken_ + kViewLife; }

  Result<bool> GetOnce(std::string_view key, std::string& value) {
    SHEAF_ASSIGN(const View view, CurrentView());
    const std::string image_key = ImageKey(moment_, key);
    SHEAF_TRY(view->Prefetch(2, [&](std::size_t i) { return i == 0 ? key : image_key; }));
    std::string image;
    SHEAF_ASSIGN(const bool has_changed, view->Get(image_key, image));
    if (!has_changed) return view->Get(key, value);
    if (!image.empty()) value.assign(image, 1);
    return !image.empty();
  }

  const std::unique_ptr<engine::Session> session_;
  const MomentId moment_;
  View view_;
  std::chrono::steady_clock::time_point taken_;
};

// Merges the rows of one view with their images, and goes on in another where it left off.
class MomentReader::Cursor final : public engine::Cursor {
 public:
  Cursor(MomentReader& reader, engine::KeyRange range) : reader_(reader), left_(std::move(range)) {
    Settle();
  }
  Cursor(MomentReader& reader, Failure failure) : reader_(reader), status_(std::move(failure)) {}

  Status status() const override { return status_; }

  void Next() override {
    left_.begin.assign(key_).push_back('\0');
    if (++steps_ % kRowsPerClockRead == 0 && (view_ != reader_.view_ || reader_.is_view_old())) {
      Close();
    } else {
      (is_on_image_ ? images_ : rows_)->Next();
    }
    Settle();
  }

  void SkipTo(std::string_view bound) override {
    if (!valid_ || bound <= key_) return;
    left_.begin = bound;
    rows_->SkipTo(left_.begin);
    images_->SkipTo(ImageKey(reader_.moment_, left_.begin));
    Settle();
  }

 private:
  void Close() {
    rows_.reset();
    images_.reset();
    view_.reset();
  }

  void Settle() {
    status_ = Land();
    for (int views = 1; !status_ && views < kViewsPerRead; ++views) {
      Close();
      reader_.view_.reset();
      status_ = Land();
    }
  }

  Status Land() {
    valid_ = false;
    if (left_.empty()) return {};
    if (view_ == nullptr) {
      SHEAF_ASSIGN(view_, reader_.CurrentView());
      rows_ = view_->Scan(left_, engine::Direction::kForward);
      images_ = view_->Scan(
          {ImageKey(reader_.moment_, left_.begin), ImageKey(reader_.moment_, left_.end)},
          engine::Direction::kForward);
    }
    while (true) {
      while (images_->valid() && MomentOfImage(images_->key()) != reader_.moment_) {
        images_->SkipTo(NextImageOf(reader_.moment_, images_->key()));
      }
      if (!rows_->valid()) SHEAF_TRY(rows_->status());
      if (!images_->valid()) SHEAF_TRY(images_->status());
      if (images_->valid()) SetKeyOfImage(changed_key_, images_->key());
      is_on_image_ = images_->valid() && (!rows_->valid() || changed_key_ <= rows_->key());
      if (!is_on_image_) {
        valid_ = rows_->valid();
        key_ = rows_->key();
        value_ = rows_->value();
        return {};
      }
      if (rows_->valid() && rows_->key() == changed_key_) rows_->Next();
      if (!images_->value().empty()) break;
      left_.begin.assign(changed_key_).push_back('\0');
      images_->Next();
    }
    valid_ = true;
    key_ = changed_key_;
    value_ = images_->value().substr(1);
    return {};
  }

  MomentReader& reader_;
  engine::KeyRange left_;  // From the current row on, or from before it.
  Status status_;
  View view_;
  std::unique_ptr<engine::Cursor> rows_;
  std::unique_ptr<engine::Cursor> images_;
  std::string changed_key_;
  bool is_on_image_ = false;
  std::uint32_t steps_ = 0;
};

std::unique_ptr<engine::Cursor> MomentReader::Scan(engine::KeyRange range,
                                                   engine::Direction direction) {
  if (direction == engine::Direction::kForward) {
    return std::make_unique<Cursor>(*this, std::move(range));
  }
  return std::make_unique<Cursor>(*this, Fail(Code::kNotImplemented, "a moment is read forward"));
}

}  // namespace

std::unique_ptr<engine::Reader> OpenMoment(Store& store, MomentId moment) {
  return std::make_unique<MomentReader>(store.engine(), moment);
}

}  // namespace sheaf::store
