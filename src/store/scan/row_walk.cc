#include "store/scan/row_walk.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "base/short_requests.h"
#include "store/catalog/directory.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// About half a millisecond of an event loop's time.
constexpr std::size_t kNonBlockingBytes = 256 * limits::kKiB;
// Stepping to a row costs about as much as examining this many bytes.
constexpr std::size_t kRowOverheadBytes = 256;
constexpr std::uint64_t kRowsPerClockReading = 32;
// Requests that wait for a scan's core would otherwise wait out the kernel's time slices. Each
// yield gives up the rest of a slice, so a shorter time would slow the scan on a busy core.
constexpr std::chrono::microseconds kTimeBetweenYields{300};

}  // namespace

Status RowWalk::Walk(const KeyCodec& codec, const ScanResume& resume) {
  const std::string prefix = Prefix(Space::kItems, codec.table());
  StartTable(codec);
  const bool resumes = resume.table == codec.table();
  std::string bound;
  if (resumes) {
    bound = resume.position.KeyIn(codec.table());
    taken_ = resume.taken;
    EnterGroup(codec, engine::GroupOf(bound));
    if (spec_.limit_per_group != 0 && !by_whole_key_) {
      const Position& at = resume.position;
      group_admitted_ &= taken_.Of(at.bytes(), at.group().size()) < spec_.limit_per_group;
    }
    if (spec_.reverse == resume.is_inclusive) bound = After(bound);
  }
  const std::size_t count = plan_.positions.size();
  const auto range_at = [&](std::size_t i) {
    const engine::KeyRange& positions = plan_.positions[spec_.reverse ? count - 1 - i : i];
    engine::KeyRange range{prefix + positions.begin, prefix + positions.end};
    if (resumes && spec_.reverse) range.end = std::min(range.end, bound);
    if (resumes && !spec_.reverse) range.begin = std::max(range.begin, bound);
    return range;
  };
  if (count > 1 && session_.store().engine().is_shared()) {
    std::vector<engine::KeyRange> ranges;
    for (std::size_t i = 0; i < count; ++i) {
      if (engine::KeyRange range = range_at(i); !range.empty()) ranges.push_back(std::move(range));
    }
    reader_.ExpectScans(ranges);
  }
  for (std::size_t i = 0; i < count && !cut_; ++i) {
    Status walked = WalkRange(codec, range_at(i));
    if (walked) continue;
    // The next step meets the failure again, unless a new snapshot ends it.
    cut_ = options_.outlives_reader && walked.error().code == Code::kStorage && rest_.table != 0;
    if (!cut_) return walked;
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
      if (group_.empty() || !key.starts_with(group_)) EnterGroup(codec, engine::GroupOf(key));
      if (SkipUnwanted(*cursor)) continue;
    }
    SHEAF_TRY(Offer(codec, key, cursor->value()));
    if (cut_) break;
    if (options_.outlives_reader && !sink_is_full_)
      rest_ = {IdOf(key), Position::OfRow(key), taken_};
    if (spec_.limit_per_group != 0 && !group_admitted_) {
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
  if (!deadline_) {
    deadline_ = now + budget.time;
    next_yield_ = now + kTimeBetweenYields;
  } else if (now >= next_yield_ && bytes_read_ > kNonBlockingBytes &&
             short_requests.AreRecent(now)) {
    std::this_thread::yield();
    next_yield_ = std::chrono::steady_clock::now() + kTimeBetweenYields;
  }
  return now >= *deadline_;
}

void RowWalk::PauseAt(std::string_view key) {
  cut_ = true;
  if (sink_is_full_) return;
  rest_ = {IdOf(key), Position::OfRow(key), taken_, /*is_inclusive=*/true};
}

void RowWalk::StartTable(const KeyCodec& codec) {
  const KeyRule& rule = codec.rule();
  item_.directory_inode = InodeOfDirectory(codec.table());
  name_.label.clear();
  taken_ = {};
  // A long holds no period, so its rows are just those of its row group.
  by_whole_key_ = spec_.by_whole_key && (spec_.sharding_key || spec_.limit_per_group != 0) &&
                  !rule.is_declared() && rule.sorting_key.exists() &&
                  rule.key.type != FieldType::kLong;
  completion_ = Completion::kNever;
  if (!rule.derives_attributes() || spec_.as_stored) return;
  const auto is_derived = [&](std::string_view name) { return rule.DerivesAttribute(name); };
  const bool is_needed_early =
      by_whole_key_ ||
      (spec_.filter != nullptr && std::ranges::any_of(spec_.filter->Names(), is_derived));
  completion_ = is_needed_early ? Completion::kBeforeFilter : Completion::kAfterFilter;
}

void RowWalk::EnterGroup(const KeyCodec& codec, std::string_view group) {
  group_.assign(group);
  group_admitted_ = true;
  if (plan_.group_terms.empty()) return;
  const std::string text = codec.ShardingKeyOfLabel(LabelOf(group));
  const Attribute key{NameOf(SystemAttribute::kShardingKey), Value::String(text)};
  // If this fails, so does the whole filter on the group's first item.
  group_admitted_ = plan_.group_terms.Test(std::span(&key, 1)).value_or(true);
}

bool RowWalk::SkipUnwanted(engine::Cursor& cursor) {
  if (!group_admitted_) {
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
  if (!options_.skips_names) codec.DecodeName(key, name_, item_);
  if (options_.skips_schema_files && IsSchemaFile(item_.name)) return {};
  if (completion_ == Completion::kBeforeFilter) {
    keys_.Complete(codec.rule(), item_);
    const std::optional<std::size_t> own = keys_.key_bytes();
    if (by_whole_key_ && own && plan_.key_bytes && own != plan_.key_bytes) return {};
  }
  if (spec_.filter != nullptr) {
    SHEAF_ASSIGN(const bool matches, spec_.filter->Test(&item_));
    if (!matches) return {};
  }
  position_ = key.substr(kTableBytes);
  if (spec_.limit_per_group != 0 && !TakeFromGroup()) return {};
  if (completion_ == Completion::kAfterFilter) keys_.Complete(codec.rule(), item_);
  if (sink_(item_)) return {};
  sink_is_full_ = true;
  rest_ = {IdOf(key), Position::OfRow(key), taken_};
  return {};
}

std::size_t RowWalk::key_bytes() const {
  const std::size_t group_bytes = GroupOfPosition(position_).size();
  if (!by_whole_key_) return group_bytes;
  const std::size_t in_name = keys_.key_bytes().value_or(plan_.key_bytes.value_or(0));
  // Past the group, a position has the kind, the rest of the key and its period.
  const std::size_t past_group = in_name - std::min(in_name, item_.sharding_key.size());
  return past_group == 0 ? group_bytes : std::min(group_bytes + 1 + past_group, position_.size());
}

bool RowWalk::TakeFromGroup() {
  std::uint64_t& taken = taken_.Of(position_, key_bytes());
  if (taken >= spec_.limit_per_group) return false;
  // Any further row of the group may have a longer key.
  if (++taken == spec_.limit_per_group && !by_whole_key_) group_admitted_ = false;
  return true;
}

}  // namespace sheaf::store
