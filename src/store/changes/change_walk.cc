#include "store/changes/change_walk.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <queue>

#include "store/state.h"

namespace sheaf::store {
namespace {

// What an event loop reads before it leaves the request to a worker.
constexpr std::size_t kChangeBytesOnLoop = 256 * limits::kKiB;
// A cluster serves many ranges with one find only while each has few rows.
constexpr std::size_t kRowsPerSliceAndRound = 96;
// Such a change begins a page, so that waiting for its memory repeats no work.
constexpr std::size_t kLargeChangeBytes = 256 * limits::kKiB;

Result<Nanos> StampOfChange(const engine::Cursor& row) {
  const std::optional<ChangeKey> key = ChangeKey::Parse(row.key());
  if (!key) return Fail(Code::kStorage, "the key of a row of a change feed is damaged");
  return key->stamp;
}

}  // namespace

Status ChangeWalk::Run(std::size_t limit, Sink sink) {
  SHEAF_ASSIGN(const std::vector<std::uint8_t> slices, SlicesToRead());
  for (Nanos last = 0; last != kEndOfStamps;) {
    SHEAF_ASSIGN(last, EndOfRound(slices, limit));
    SHEAF_TRY(Merge(slices, last, sink));
    if (is_cut_) return {};
    cursor_.position = std::max(cursor_.position, std::min(last, settled_));
  }
  return {};
}

// One process finds changes in the items' slices only if they came in a cluster's backup.
Result<std::vector<std::uint8_t>> ChangeWalk::SlicesToRead() {
  bool is_spread = session_.store().engine().is_shared();
  if (!is_spread) {
    const auto rows =
        reader_.Scan(ChangesInSlices(cursor_.table, 0, kCommonSlice), engine::Direction::kForward);
    SHEAF_TRY(rows->status());
    is_spread = rows->valid();
  }
  std::vector<std::uint8_t> slices;
  for (std::uint8_t slice = 0; is_spread && slice < kSlices; ++slice) {
    if ((own_slices_ >> slice & 1) != 0) slices.push_back(slice);
  }
  slices.push_back(kCommonSlice);
  return slices;
}

// Slices fill alike, so the first shows how far all must be read for about one page.
Result<Nanos> ChangeWalk::EndOfRound(std::span<const std::uint8_t> slices, std::size_t limit) {
  if (slices.size() <= 2) return kEndOfStamps;
  const std::size_t share = std::min(limit * 5 / 4 / slices.size() + 4, kRowsPerSliceAndRound);
  const auto rows =
      reader_.Scan(ChangesBetween(cursor_.table, slices.front(), cursor_.position, settled_),
                   engine::Direction::kForward);
  for (std::size_t count = 1, bytes = 0; rows->valid(); ++count, rows->Next()) {
    bytes += rows->value().size();
    if (count == share || bytes >= limits::kPageBytes / slices.size()) return StampOfChange(*rows);
  }
  SHEAF_TRY(rows->status());
  return kEndOfStamps;
}

Status ChangeWalk::Merge(std::span<const std::uint8_t> slices, Nanos last, Sink sink) {
  std::vector<engine::KeyRange> ranges;
  for (const std::uint8_t slice : slices) {
    ranges.push_back(ChangesBetween(cursor_.table, slice, cursor_.position, last));
  }
  reader_.ExpectScans(ranges);

  using Head = std::pair<Nanos, engine::Cursor*>;
  std::priority_queue<Head, std::vector<Head>, std::greater<>> heads;
  const auto enter = [&](engine::Cursor& rows) -> Status {
    if (!rows.valid()) return rows.status();
    SHEAF_ASSIGN(const Nanos stamp, StampOfChange(rows));
    if (stamp <= settled_) {
      heads.emplace(stamp, &rows);
    } else {
      unsettled_ = std::max(unsettled_, stamp);
    }
    return {};
  };
  std::vector<std::unique_ptr<engine::Cursor>> cursors;
  for (engine::KeyRange& range : ranges) {
    SHEAF_TRY(enter(*cursors.emplace_back(reader_.Scan(range, engine::Direction::kForward))));
  }
  while (!heads.empty()) {
    engine::Cursor& rows = *heads.top().second;
    heads.pop();
    SHEAF_TRY(Take(rows, sink));
    if (is_cut_) return {};
    rows.Next();
    SHEAF_TRY(enter(rows));
  }
  return {};
}

Status ChangeWalk::Take(const engine::Cursor& row, Sink sink) {
  SHEAF_TRY(session_.CheckCancellation());
  SHEAF_TRY(stored_.Decode(row.key(), row.value()));
  const ChangeRow& change = stored_.change();
  const bool is_own =
      change.item_slice == kCommonSlice || (own_slices_ >> change.item_slice & 1) != 0;
  const std::size_t image_bytes = is_own ? stored_.image_bytes() : 0;
  is_cut_ = (is_own && is_sink_full_) || (has_given_ && image_bytes > kLargeChangeBytes) ||
            rows_read_++ >= limits::kScanStepRows || bytes_read_ >= limits::kScanStepBytes;
  if (is_cut_) return {};
  bytes_read_ += std::max(row.value().size(), image_bytes);
  if (bytes_read_ > kChangeBytesOnLoop) SHEAF_TRY(session_.RequireBlocking());
  if (is_own) {
    SHEAF_TRY(session_.state().memory.Reserve(ItemMemory::kCopiesToRead * image_bytes));
    SHEAF_TRY(stored_.LoadImages(reader_));
    SHEAF_ASSIGN(const bool wants_more, sink(change));
    is_sink_full_ = !wants_more;
    has_given_ = true;
    cursor_.last_change = change.stamp;
  }
  cursor_.position = change.stamp;
  return {};
}

}  // namespace sheaf::store
