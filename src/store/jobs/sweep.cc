#include "store/jobs/sweep.h"

#include <algorithm>

#include "store/catalog/catalog.h"
#include "store/catalog/directory_finder.h"

namespace sheaf::store {
namespace {

constexpr int kRestPerSearch = 9;

// Gathers rows that will expire into ranges that are worth reading when they come due.
class DueRangeBuilder {
 public:
  explicit DueRangeBuilder(std::vector<DueRange>& ranges) : ranges_(ranges) {}

  // Rows come in order. `expires` is 0 for one that needs no further visit.
  void Add(std::string_view key, std::size_t bytes, Nanos expires) {
    if (expires == 0) {
      if (++gap_ == kWidestGapRows) Close();
      return;
    }
    if (rows_.empty()) keys_.begin = key;
    keys_.end.assign(key).push_back('\0');
    rows_.emplace_back(expires, bytes);
    gap_ = 0;
    if (rows_.size() == kRowsPerRange) Close();
  }

  void Close() {
    if (rows_.empty()) return;
    std::ranges::sort(rows_);
    std::size_t total = 0;
    for (const auto& [expires, bytes] : rows_) total += bytes;
    auto row = rows_.begin();
    for (std::size_t expired = row->second; expired * kShareWorthReading < total;) {
      expired += (++row)->second;
    }
    ranges_.push_back({std::min(row->first, rows_.front().first + kLongestDelay), keys_});
    rows_.clear();
  }

 private:
  static constexpr std::size_t kRowsPerRange = 1024;
  static constexpr std::size_t kWidestGapRows = 8;
  // A range is due once an eighth of it has expired, and an hour after its first expiry at latest.
  static constexpr std::size_t kShareWorthReading = 8;
  static constexpr Nanos kLongestDelay = 3600 * kNanosPerSecond;

  std::vector<DueRange>& ranges_;
  engine::KeyRange keys_;
  std::vector<std::pair<Nanos, std::size_t>> rows_;  // Each one's expiry and bytes.
  std::size_t gap_ = 0;
};

}  // namespace

bool Sweep::has_budget() const {
  return rows_read_ < limits::kScanStepRows && bytes_read_ < limits::kScanStepBytes &&
         stopwatch_.elapsed() < limits::kScanStepTime;
}

Result<std::string_view> Sweep::ExpiryAttributeAt(std::string_view key) {
  const std::uint64_t id = IdOf(key);
  if (const auto known = expiry_attributes_.find(id); known != expiry_attributes_.end()) {
    return known->second;
  }
  const auto read = [&]() -> Result<std::string> {
    // Only a declared table has one, and this is the cheaper thing to find out.
    SHEAF_ASSIGN(const SharedKeyRule keys, ReadDeclaredKeys(session_.engine(), id));
    if (keys == nullptr) return std::string();
    SHEAF_ASSIGN(const engine::Gate::Hold hold, session_.PassGate());
    Path path;
    SHEAF_ASSIGN(const Table table, ResolveById(session_, id, path));
    return std::string(table.definition.expiry_attribute());
  };
  const Result<std::string> attribute = read();
  // A damaged definition must not keep the job from the other tables.
  if (!attribute && attribute.error().code != Code::kStorage) return Fail(attribute.error());
  return expiry_attributes_[id] = attribute.value_or("");
}

Result<Nanos> Sweep::EndOfLife(std::string_view key, std::string_view row,
                               const ItemHeader& header) {
  SHEAF_ASSIGN(const std::string_view attribute, ExpiryAttributeAt(key));
  if (attribute.empty()) return header.expires;
  StoredItem item{.key = ItemKey::OfRow(key)};
  const auto admit = [](std::size_t) { return Status(); };
  const Status read = IsContinued(row) ? LoadLatestItem(session_.engine(), now_, admit, item)
                                       : DecodeRecord(row, item.view);
  if (!read && read.error().code != Code::kStorage) return Fail(read.error());
  const Nanos due = read ? DueTimeOf(item.view.attributes, attribute, now_) : 0;
  return due == 0 || header.expires == 0 ? due + header.expires : std::min(due, header.expires);
}

Status Sweep::SweepRange(engine::KeyRange& keys, std::vector<DueRange>& later) {
  SHEAF_ASSIGN(const auto snapshot, session_.engine().Snapshot());
  const auto cursor = snapshot->Scan(keys, engine::Direction::kForward);
  DueRangeBuilder builder(later);
  for (bool is_first = true; cursor->valid() && (is_first || has_budget()); cursor->Next()) {
    SHEAF_TRY(session_.CheckCancellation());
    is_first = false;
    const std::string_view key = cursor->key();
    const std::string_view row = cursor->value();
    ++rows_read_;
    bytes_read_ += row.size();
    ItemHeader header;
    if (KindOf(key) == kContinuation || !DecodeOrLog(key, row, header)) continue;
    SHEAF_ASSIGN(const Nanos end, EndOfLife(key, row, header));
    const bool has_expired = end != 0 && end <= now_;
    builder.Add(key, SizeOfRecord(row), has_expired ? 0 : end);
    if (has_expired) SHEAF_TRY(removal_.Add(key, SizeOfRecord(row)));
  }
  SHEAF_TRY(cursor->status());
  SHEAF_TRY(removal_.Flush());
  builder.Close();
  keys.begin = cursor->valid() ? cursor->key() : std::string_view(keys.end);
  return {};
}

Status Sweep::SweepKeys(std::span<const std::string_view> keys) {
  SHEAF_TRY(session_.CheckCancellation());
  SHEAF_TRY(session_.engine().Prefetch(keys.size(), [&](std::size_t i) { return keys[i]; }));
  // Most writes have been replaced by now if their items are busy, and those need no lock.
  std::vector<std::pair<std::string_view, std::size_t>> expired;
  std::string row;
  for (const std::string_view key : keys) {
    SHEAF_ASSIGN(const bool found, session_.engine().Get(key, row));
    ++rows_read_;
    ItemHeader header;
    if (!found || !DecodeOrLog(key, row, header)) continue;
    bytes_read_ += row.size();
    SHEAF_ASSIGN(const Nanos end, EndOfLife(key, row, header));
    if (end != 0 && end <= now_) expired.emplace_back(key, SizeOfRecord(row));
  }
  for (const auto& [key, bytes] : expired) SHEAF_TRY(removal_.Add(key, bytes));
  return removal_.Flush();
}

Job::Progress Sweep::Finish(bool has_more) const {
  return {has_more, kRestPerSearch * (stopwatch_.elapsed() - removal_.time_spent()), rows_read_};
}

}  // namespace sheaf::store
