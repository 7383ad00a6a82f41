#include "engine/mongo/reads.h"

#include <algorithm>

#include "engine/mongo/layout.h"

namespace sheaf::engine::mongo {
namespace {

constexpr std::size_t kIdsPerFind = 2000;
constexpr std::int64_t kFirstBatchRows = 16;
constexpr std::int64_t kLargestBatchRows = 8192;
constexpr std::size_t kBatchBytes = 2 * limits::kMiB;

// MongoDB ends a reply at 16 MiB. One that is not near that was cut only by its limit.
bool MayBeCut(const Document& reply) { return reply.bytes() > 8 * limits::kMiB; }

Document FindRows(const Document& filter, std::int64_t limit, Direction direction) {
  Document find;
  find.Text("find", kRows).Object("filter", filter).Object("hint", ById());
  if (limit > 1) find.Object("sort", ById(direction));
  return std::move(find.Int("limit", limit).Int("batchSize", limit).Flag("singleBatch", true));
}

class BatchCursor final : public Cursor {
 public:
  BatchCursor(Finder find, KeyRange range, Direction direction)
      : find_(std::move(find)), unread_(std::move(range)), direction_(direction) {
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
      batch_rows_ = kFirstBatchRows;
    }
    LoadCurrentRow();
  }

 private:
  bool forward() const { return direction_ == Direction::kForward; }

  void LoadCurrentRow() {
    if (at_ == rows_.end() && !is_exhausted_ && !unread_.empty()) status_ = ReadBatch();
    valid_ = at_ != rows_.end();
    if (!valid_) return;
    SetKeyOfText(current_key_, (*at_)["_id"].text());
    key_ = current_key_;
    value_ = (*at_)["v"].bytes();
  }

  Status ReadBatch() {
    SHEAF_ASSIGN(reply_, find_(FindRows(FilterOfRange(unread_), batch_rows_, direction_)));
    rows_ = BatchOf(reply_);
    at_ = rows_.begin();
    is_exhausted_ = std::ssize(rows_) < batch_rows_ && !MayBeCut(reply_);
    if (rows_.empty()) return {};
    SetKeyOfText(forward() ? unread_.begin : unread_.end, rows_.back()["_id"].text());
    if (forward()) unread_.begin.push_back('\0');
    const auto fitting = static_cast<std::int64_t>(kBatchBytes * rows_.size() / reply_.bytes());
    batch_rows_ =
        std::clamp<std::int64_t>(std::min(batch_rows_ * 8, fitting), 2, kLargestBatchRows);
    return {};
  }

  const Finder find_;
  KeyRange unread_;
  const Direction direction_;
  bool is_exhausted_ = false;
  std::int64_t batch_rows_ = kFirstBatchRows;
  Status status_;

  Document reply_;
  std::vector<Field> rows_;
  std::vector<Field>::iterator at_ = rows_.end();
  std::string current_key_;
};

class FinderReader final : public Reader {
 public:
  explicit FinderReader(Finder find) : find_(std::move(find)) {}

  Result<bool> Get(std::string_view key, std::string& value) override {
    return FetchOne(find_, key, value);
  }
  std::unique_ptr<Cursor> Scan(KeyRange range, Direction direction) override {
    return OpenCursor(find_, std::move(range), direction);
  }

 private:
  const Finder find_;
};

// Returns whether every document that exists was in the reply.
Result<bool> FetchOnce(const Finder& find, std::span<const std::string> keys, KnownRows& rows,
                       Guards* guards) {
  std::vector<std::string> ids;
  std::vector<std::string_view> groups;
  for (const std::string& key : keys) {
    ids.push_back(TextOf(key));
    groups.push_back(GroupOf(key));
  }
  if (guards != nullptr) {
    for (const auto& [group, stamp] : *guards) {
      ids.push_back(GuardId(group));
      groups.push_back(group);
    }
  }
  if (ids.empty()) return true;
  // In order of id the guards come first, so no cut reaches them.
  SHEAF_ASSIGN(const Document reply,
               find(FindRows(FilterOfIds(ids, groups), std::ssize(ids), Direction::kForward)));
  std::string key;
  for (const Field& document : BatchOf(reply)) {
    const std::string_view id = document["_id"].text();
    const bool is_guard = id.starts_with(kGuardMark);
    SetKeyOfText(key, id.substr(is_guard ? 1 : 0));
    if (is_guard) {
      guards->at(key) = document["t"].number();
    } else {
      rows.insert_or_assign(key, std::string(document["v"].bytes()));
    }
  }
  if (MayBeCut(reply)) return false;
  for (const std::string& asked : keys) rows.try_emplace(asked);
  return true;
}

}  // namespace

Status Fetch(const Finder& find, std::span<const std::string> keys, KnownRows& rows,
             Guards* guards) {
  std::span<const std::string> rest = keys;
  do {
    const auto some = rest.first(std::min(rest.size(), kIdsPerFind));
    SHEAF_ASSIGN(const bool is_whole, FetchOnce(find, some, rows, std::exchange(guards, nullptr)));
    if (!is_whole) {
      if (!rows.contains(keys.front())) SHEAF_TRY(FetchOnce(find, keys.first(1), rows, nullptr));
      break;
    }
    rest = rest.subspan(some.size());
  } while (!rest.empty());
  return {};
}

Result<bool> FetchOne(const Finder& find, std::string_view key, std::string& value) {
  KnownRows rows;
  SHEAF_TRY(Fetch(find, {{std::string(key)}}, rows));
  return Assign(rows.begin()->second, value);
}

std::unique_ptr<Cursor> OpenCursor(Finder find, KeyRange range, Direction direction) {
  return std::make_unique<BatchCursor>(std::move(find), std::move(range), direction);
}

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
