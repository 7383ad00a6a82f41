#include "store/scan/row_walk.h"

#include <algorithm>

#include "store/catalog/directory.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// About half a millisecond of an event loop's time.
constexpr std::size_t kNonBlockingBytes = 256 * limits::kKiB;
// Stepping to a row costs about as much as examining this many bytes.
constexpr std::size_t kRowOverheadBytes = 256;
constexpr std::uint64_t kRowsPerClockReading = 32;

}  // namespace

Status RowWalk::Walk(const KeyCodec& codec, const ScanResume& resume) {
  const std::string prefix = Prefix(Space::kItems, codec.table());
  item_.directory_inode = InodeOfDirectory(codec.table());
  const bool resumes = resume.table == codec.table();
  std::string bound;
  if (resumes) {
    bound = resume.position.KeyIn(codec.table());
    EnterGroup(engine::GroupOf(bound));
    taken_from_group_ = resume.taken_from_group;
    if (spec_.reverse == resume.is_inclusive) bound = After(bound);
  }
  const std::size_t count = plan_.positions.size();
  for (std::size_t i = 0; i < count && !cut_; ++i) {
    const engine::KeyRange& positions = plan_.positions[spec_.reverse ? count - 1 - i : i];
    engine::KeyRange range{prefix + positions.begin, prefix + positions.end};
    if (resumes && spec_.reverse) range.end = std::min(range.end, bound);
    if (resumes && !spec_.reverse) range.begin = std::max(range.begin, bound);
    SHEAF_TRY(WalkRange(codec, std::move(range)));
  }
  return {};
}

Status RowWalk::WalkRange(const KeyCodec& codec, engine::KeyRange range) {
  const auto cursor = reader_.Scan(
      std::move(range), spec_.reverse ? engine::Direction::kReverse : engine::Direction::kForward);
  // Most scans need not know where a group ends.
  const bool wants_every_item = spec_.limit_per_group == 0 && plan_.group_terms.empty() &&
                                plan_.suffixes.front() == kItemSuffixes;
  while (cursor->valid()) {
    const std::string_view key = cursor->key();
    if ((rows_read_ >= next_check_rows_ || bytes_read_ >= most_bytes_) && IsBudgetSpent())
        [[unlikely]] {
      PauseAt(key);
      break;
    }
    ++rows_read_;
    bytes_read_ += kRowOverheadBytes + cursor->value().size();
    if (bytes_read_ > kNonBlockingBytes) SHEAF_TRY(session_.RequireBlocking());
    SHEAF_TRY(session_.CheckCancellation());
    if (!wants_every_item || !IsItemKey(key)) {
      if (group_.empty() || !key.starts_with(group_)) EnterGroup(engine::GroupOf(key));
      if (SkipUnwanted(*cursor)) continue;
    }
    SHEAF_TRY(Offer(codec, key, cursor->value()));
    if (cut_) break;
    if (spec_.limit_per_group != 0 && taken_from_group_ >= spec_.limit_per_group) {
      SkipGroup(*cursor);
    } else {
      cursor->Next();
    }
  }
  return cursor->status();
}

bool RowWalk::IsBudgetSpent() {
  if (!options_.budget) {
    next_check_rows_ = UINT64_MAX;
    return false;
  }
  const ScanBudget& budget = *options_.budget;
  most_bytes_ = budget.bytes;
  next_check_rows_ = std::min(rows_read_ + kRowsPerClockReading, budget.rows);
  if (rows_read_ == 0) return false;
  if (rows_read_ >= budget.rows || bytes_read_ >= budget.bytes) return true;
  const auto now = std::chrono::steady_clock::now();
  if (!deadline_) deadline_ = now + budget.time;
  return now >= *deadline_;
}

void RowWalk::PauseAt(std::string_view key) {
  cut_ = true;
  if (sink_is_full_) return;
  const bool counts = spec_.limit_per_group != 0 && engine::GroupOf(key) == group_;
  rest_ = {IdOf(key), Position::OfRow(key), counts ? taken_from_group_ : 0, /*is_inclusive=*/true};
}

void RowWalk::EnterGroup(std::string_view group) {
  group_.assign(group);
  taken_from_group_ = 0;
  group_admitted_ = true;
  if (plan_.group_terms.empty()) return;
  const Attribute key{NameOf(SystemAttribute::kShardingKey), Value::String(LabelOf(group))};
  // If this fails, so does the whole filter on the group's first item.
  group_admitted_ = plan_.group_terms.Test(std::span(&key, 1)).value_or(true);
}

bool RowWalk::SkipUnwanted(engine::Cursor& cursor) {
  if (!group_admitted_ ||
      (spec_.limit_per_group != 0 && taken_from_group_ >= spec_.limit_per_group)) {
    SkipGroup(cursor);
    return true;
  }
  const std::string_view suffix = cursor.key().substr(group_.size());
  const Ranges& wanted = plan_.suffixes;
  const auto ahead = std::ranges::partition_point(
      wanted, [suffix](const engine::KeyRange& range) { return range.end <= suffix; });
  if (ahead != wanted.end() && ahead->begin <= suffix) return false;

  if (ahead == (spec_.reverse ? wanted.begin() : wanted.end())) {
    SkipGroup(cursor);
  } else {
    cursor.SkipTo(group_ + (spec_.reverse ? std::prev(ahead)->end : ahead->begin));
  }
  return true;
}

void RowWalk::SkipGroup(engine::Cursor& cursor) {
  cursor.SkipTo(spec_.reverse ? group_ : AfterGroup(group_));
}

Status RowWalk::LoadLongRecord(std::string_view key, std::string_view row) {
  SHEAF_TRY(session_.RequireBlocking());
  ItemMemory& memory = session_.state().memory;
  const auto reserve = [&] {
    return memory.Reserve(ItemMemory::kCopiesToRead * SizeOfRecord(row));
  };
  SHEAF_TRY(options_.holds_groups ? reserve() : memory.Retry(reserve));
  SHEAF_TRY(CompleteRecord(reader_, ItemKey::OfRow(key), long_record_.assign(row)));
  bytes_read_ += long_record_.size();
  return {};
}

Status RowWalk::Offer(const KeyCodec& codec, std::string_view key, std::string_view row) {
  if (IsContinued(row)) [[unlikely]] {
    SHEAF_TRY(LoadLongRecord(key, row));
    row = long_record_;
  }
  SHEAF_TRY(DecodeRecord(row, item_));
  if (item_.header.ExpiredAt(options_.now)) return {};
  if (sink_is_full_) {
    cut_ = true;
    return {};
  }
  codec.DecodeName(key, name_, item_);
  if (options_.skips_schema_files && IsSchemaFile(item_.name)) return {};
  if (spec_.filter != nullptr) {
    SHEAF_ASSIGN(const bool matches, spec_.filter->Test(&item_));
    if (!matches) return {};
  }
  ++taken_from_group_;
  if (sink_(item_)) return {};
  sink_is_full_ = true;
  rest_ = {IdOf(key), Position::OfRow(key), spec_.limit_per_group != 0 ? taken_from_group_ : 0};
  return {};
}

}  // namespace sheaf::store
