#include "store/scan/measurement.h"

#include <algorithm>
#include <array>

#include "base/bytes.h"
#include "base/text.h"
#include "model/names.h"
#include "store/catalog/pins.h"
#include "store/catalog/resolve.h"
#include "store/items/records.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kMeasuringPurpose = "measuring marker";

// Adds up rows that arrive in key order. A marker holds the first unread row's key, and the
// counts so far of that row's group.
class GroupCounter {
 public:
  explicit GroupCounter(Nanos now) : now_(now) {}

  void SetSchemaKeys(const KeyCodec& codec) {
    schema_keys_ = {codec.KeyOf(kSchemaFile), codec.KeyOf(kStoreySchemaFile)};
  }

  // Returns the key at which the last page ended.
  Result<std::string> Resume(std::string_view marker) {
    const std::string bytes = Unseal(kMeasuringPurpose, marker).value_or("");
    ByteReader reader(bytes);
    items_ = reader.Varint();
    bytes_ = reader.Varint();
    const std::string_view key = reader.rest();
    if (engine::GroupOf(key).empty() || key.front() != static_cast<char>(Space::kItems)) {
      return Invalid("Marker is {}; send MeasureTable's NextMarker unchanged", Quote(marker));
    }
    group_ = engine::GroupOf(key);
    return std::string(key);
  }

  Status Add(std::string_view key, std::string_view row) {
    Enter(engine::GroupOf(key));
    if (IsItemKey(key)) {
      if (std::ranges::count(schema_keys_, key, &ItemKey::bytes) != 0) return {};
      SHEAF_TRY(DecodeRowHeader(row, header_));
      if (header_.ExpiredAt(now_)) return {};
      ++items_;
    }
    bytes_ += key.size() + row.size();
    return {};
  }

  Measurement Finish() && {
    Enter({});
    return std::move(page_);
  }

  Measurement PauseBefore(std::string_view key) && {
    Enter(engine::GroupOf(key));
    std::string bytes;
    AppendVarint(bytes, items_);
    AppendVarint(bytes, bytes_);
    page_.next_marker = Seal(kMeasuringPurpose, bytes.append(key));
    page_.slices_done = slice();
    return std::move(page_);
  }

 private:
  // The remainder only matters for a damaged key.
  std::uint32_t slice() const { return static_cast<std::uint8_t>(group_[kTableBytes]) % kSlices; }

  void Enter(std::string_view group) {
    if (group != group_) {
      if (items_ != 0 && is_stored_) Count();
      group_ = group;
      items_ = bytes_ = 0;
    }
    is_stored_ = !group.empty();
  }

  void Count() {
    SliceSize& total = page_.slices[slice()];
    ++total.groups;
    total.items += items_;
    total.bytes += bytes_;

    std::vector<GroupSize>& largest = page_.largest_groups;
    if (largest.size() == kLargestGroups) {
      if (bytes_ <= largest.back().bytes) return;
      largest.pop_back();
    }
    largest.insert(std::ranges::upper_bound(largest, bytes_, std::greater(), &GroupSize::bytes),
                   {std::string(LabelOf(group_)), slice(), items_, bytes_});
  }

  const Nanos now_;
  Measurement page_;
  std::string group_;
  // Whether this page read a row of `group_`. A group that only the marker names is not counted.
  bool is_stored_ = false;
  std::uint64_t items_ = 0;
  std::uint64_t bytes_ = 0;
  std::array<ItemKey, 2> schema_keys_;
  ItemHeader header_;
};

}  // namespace

Result<Measurement> MeasureTable(Session& session, PathView path, std::string_view marker,
                                 std::uint64_t most_rows) {
  SHEAF_TRY(session.RequireBlocking());
  GroupCounter counter(session.store().Now());
  Pins pins(session);
  std::string first_key;
  if (!marker.empty()) {
    SHEAF_ASSIGN(first_key, counter.Resume(marker));
    pins.Add(path, IdOf(first_key));
  }
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));

  const KeyCodec codec = snapshot.table.codec();
  counter.SetSchemaKeys(codec);
  const auto named = [&](Measurement page) {
    for (GroupSize& group : page.largest_groups) group.key = codec.ShardingKeyOfLabel(group.key);
    return page;
  };
  engine::KeyRange keys = RangeOf(Space::kItems, snapshot.table.id);
  if (keys.Contains(first_key)) keys.begin = first_key;
  const auto cursor = snapshot.reader->Scan(std::move(keys), engine::Direction::kForward);
  for (std::uint64_t rows = 0, bytes = 0; cursor->valid(); cursor->Next(), ++rows) {
    if (rows == std::min(most_rows, limits::kScanStepRows) || bytes >= limits::kScanStepBytes) {
      return named(std::move(counter).PauseBefore(cursor->key()));
    }
    SHEAF_TRY(session.CheckCancellation());
    SHEAF_TRY(counter.Add(cursor->key(), cursor->value()));
    bytes += cursor->value().size();
  }
  SHEAF_TRY(cursor->status());
  return named(std::move(counter).Finish());
}

}  // namespace sheaf::store
