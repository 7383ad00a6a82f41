#include "engine/mongo/snapshot.h"

#include <algorithm>
#include <list>
#include <map>
#include <mutex>

#include "engine/mongo/cursor.h"
#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::size_t kFirstWindowRanges = 8;
constexpr std::size_t kLargestWindowRanges = 256;
// A range with more rows is worth a round trip of its own.
constexpr std::size_t kRowsPerRange = 128;
constexpr std::size_t kLargestWindowRows = 8192;
constexpr std::size_t kExpectationsKept = 16;

// The ranges of one call of ExpectScans, and the rows of a window of them.
class Expectation {
 public:
  explicit Expectation(std::vector<KeyRange> ranges) : ranges_(std::move(ranges)) {
    for (std::size_t i = 0; i < ranges_.size(); ++i) index_by_begin_.emplace(ranges_[i].begin, i);
  }
  Expectation(const Expectation&) = delete;

  // Null unless the window holds all of `range`, if need be after moving ahead.
  std::unique_ptr<Cursor> Serve(const Finder& find, const KeyRange& range, Direction direction) {
    const auto after = index_by_begin_.upper_bound(range.begin);
    if (after == index_by_begin_.begin()) return nullptr;
    const std::size_t index = std::prev(after)->second;
    if (range.end > ranges_[index].end) return nullptr;
    if (index >= window_end_ && width_ > 1) ReadWindow(find, index);
    if (index < window_begin_ || index >= window_end_ || !IsWhole(ranges_[index])) return nullptr;
    const auto first_at = [this](std::string_view key) {
      return std::ranges::lower_bound(rows_, TextOf(key), {},
                                      [](const Field& row) { return row["_id"].text(); });
    };
    return OpenCursor(reply_, {first_at(range.begin), first_at(range.end)}, direction);
  }

 private:
  bool IsWhole(const KeyRange& range) const { return !cut_at_ || range.end <= *cut_at_; }

  // After a failure each range gets a cursor of its own, which reports it.
  void ReadWindow(const Finder& find, std::size_t first) {
    const std::size_t width = std::exchange(width_, 0);
    const auto window = std::span(ranges_).subspan(first, std::min(width, ranges_.size() - first));
    const auto limit =
        static_cast<std::int64_t>(std::min(width * kRowsPerRange, kLargestWindowRows));
    Result<Document> reply = find(FindRows(FilterOfRanges({window.begin(), window.end()}), limit));
    if (!reply) return;
    reply_ = std::make_shared<const Document>(*std::move(reply));
    rows_ = BatchOf(*reply_);
    window_begin_ = first;
    window_end_ = first + window.size();
    cut_at_.reset();
    width_ = std::min(width * 8, kLargestWindowRanges);
    if (std::ssize(rows_) < limit && !MayBeCut(*reply_)) return;
    SetKeyOfText(cut_at_.emplace(), rows_.back()["_id"].text());
    width_ =
        std::ranges::count_if(window, [this](const KeyRange& one) { return IsWhole(one); }) / 2;
  }

  const std::vector<KeyRange> ranges_;
  std::map<std::string_view, std::size_t> index_by_begin_;
  std::size_t width_ = kFirstWindowRanges;  // Of the next window.

  std::size_t window_begin_ = 0;
  std::size_t window_end_ = 0;
  std::shared_ptr<const Document> reply_;
  std::vector<Field> rows_;
  std::optional<std::string> cut_at_;  // The last key, if the reply left later ones out.
};

class FinderReader final : public Reader {
 public:
  explicit FinderReader(Finder find) : find_(std::move(find)) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    if (const auto row = TakePrefetched(key)) return Assign(row.mapped(), value);
    KnownRows rows;
    SHEAF_TRY(Fetch(find_, {{std::string(key)}}, rows));
    return Assign(rows.begin()->second, value);
  }

  Status Prefetch(std::size_t count, KeyAt key_at) override {
    std::vector<std::string> keys;
    for (std::size_t i = 0; i < count; ++i) {
      if (const std::string_view key = key_at(i); !key.empty()) keys.emplace_back(key);
    }
    KnownRows rows;
    if (keys.size() > 1) SHEAF_TRY(Fetch(find_, keys, rows));
    const std::lock_guard lock(mutex_);
    prefetched_ = std::move(rows);
    return {};
  }

  std::unique_ptr<Cursor> Scan(KeyRange range, Direction direction) override {
    std::unique_ptr<Cursor> served = range.empty() ? nullptr : Serve(range, direction);
    return served ? std::move(served) : OpenCursor(find_, std::move(range), direction);
  }

  void ExpectScans(std::span<const KeyRange> ranges) override {
    if (ranges.size() < 2) return;
    const std::lock_guard lock(mutex_);
    expected_.emplace_front(std::vector(ranges.begin(), ranges.end()));
    if (expected_.size() > kExpectationsKept) expected_.pop_back();
  }

 private:
  KnownRows::node_type TakePrefetched(std::string_view key) {
    const std::lock_guard lock(mutex_);
    const auto row = prefetched_.find(key);
    return row != prefetched_.end() ? prefetched_.extract(row) : KnownRows::node_type();
  }

  std::unique_ptr<Cursor> Serve(const KeyRange& range, Direction direction) {
    const std::lock_guard lock(mutex_);
    for (auto expectation = expected_.begin(); expectation != expected_.end(); ++expectation) {
      if (std::unique_ptr<Cursor> cursor = expectation->Serve(find_, range, direction)) {
        expected_.splice(expected_.begin(), expected_, expectation);
        return cursor;
      }
    }
    return nullptr;
  }

  const Finder find_;
  std::mutex mutex_;
  KnownRows prefetched_;
  std::list<Expectation> expected_;  // The last to be of use comes first.
};

}  // namespace

std::unique_ptr<Reader> OpenReader(Finder find) {
  return std::make_unique<FinderReader>(std::move(find));
}

Finder FindAt(Cluster& cluster, const bson_value_t& time, bool is_fixed) {
  return [&cluster, time, is_fixed](Document find) {
    Document concern;
    concern.Text("level", is_fixed ? "snapshot" : "majority");
    bson_append_value(concern.get(), is_fixed ? "atClusterTime" : "afterClusterTime", -1, &time);
    return cluster.Run(find.Object("readConcern", concern));
  };
}

}  // namespace sheaf::engine::mongo
