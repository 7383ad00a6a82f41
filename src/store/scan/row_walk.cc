#include "store/scan/row_walk.h"

#include <algorithm>

#include "store/catalog/directory.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

// About half a millisecond of an event loop's time.
constexpr std::size_t kNonBlockingBytes = 256 * limits::kKiB;
// Stepping to a row costs about as much as examining this many bytes.
constexpr std::size_t kRowOverheadBytes = 256;

}  // namespace

Status RowWalk::Walk(std::uint64_t table, const ScanPosition& resume) {
  const std::string prefix = Prefix(Space::kItems, table);
  item_.directory_inode = InodeOfDirectory(table);
  const bool resumes = resume.table == table;
  const std::string resume_key = resumes ? prefix + resume.position : std::string();
  if (resumes) {
    EnterGroup(engine::GroupOf(resume_key));
    taken_from_group_ = resume.taken_from_group;
  }
  const std::string bound = spec_.reverse == resume.is_inclusive ? After(resume_key) : resume_key;
  const std::size_t count = plan_.positions.size();
  for (std::size_t i = 0; i < count && !cut_; ++i) {
    const engine::KeyRange& positions = plan_.positions[spec_.reverse ? count - 1 - i : i];
    engine::KeyRange range{prefix + positions.begin, prefix + positions.end};
    if (resumes && spec_.reverse) range.end = std::min(range.end, bound);
    if (resumes && !spec_.reverse) range.begin = std::max(range.begin, bound);
    SHEAF_TRY(WalkRange(std::move(range)));
  }
  return {};
}

Status RowWalk::WalkRange(engine::KeyRange range) {
  const auto cursor = reader_.Scan(
      std::move(range), spec_.reverse ? engine::Direction::kReverse : engine::Direction::kForward);
  // Most scans need not know where a group ends.
  const bool wants_every_item = spec_.limit_per_group == 0 && plan_.group_terms.empty() &&
                                plan_.suffixes.front() == kItemSuffixes;
  while (cursor->valid()) {
    ++rows_read_;
    bytes_read_ += kRowOverheadBytes + cursor->value().size();
    if (bytes_read_ > kNonBlockingBytes) SHEAF_TRY(session_.RequireBlocking());
    SHEAF_TRY(session_.CheckCancellation());
    const std::string_view key = cursor->key();
    if (!wants_every_item || !IsItemKey(key)) {
      if (group_.empty() || !key.starts_with(group_)) EnterGroup(engine::GroupOf(key));
      if (SkipUnwanted(*cursor)) continue;
    }
    SHEAF_TRY(Offer(key, cursor->value()));
    if (cut_) break;
    const bool group_is_done =
        spec_.limit_per_group != 0 && taken_from_group_ >= spec_.limit_per_group;
    group_is_done ? SkipGroup(*cursor) : cursor->Next();
  }
  return cursor->status();
}

void RowWalk::EnterGroup(std::string_view group) {
  group_.assign(group);
  taken_from_group_ = 0;
  group_admitted_ = true;
  if (plan_.group_terms.empty()) return;
  group.remove_prefix(engine::kKeyHeaderBytes);
  group.remove_suffix(1);
  const Attribute key{NameOf(SystemAttribute::kShardingKey), Value::String(group)};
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

Status RowWalk::Offer(std::string_view key, std::string_view row) {
  if (IsContinued(row)) [[unlikely]] {
    SHEAF_TRY(session_.RequireBlocking());
    SHEAF_TRY(CompleteRecord(reader_, key, long_record_.assign(row)));
    row = long_record_;
    bytes_read_ += row.size();
  }
  SHEAF_TRY(DecodeRecord(row, item_));
  if (item_.header.ExpiredAt(now_)) return {};
  if (sink_is_full_) {
    cut_ = true;
    return {};
  }
  item_.name = NameOfOrderKey(key.substr(engine::kKeyHeaderBytes), name_);
  if (skips_schema_files_ && IsSchemaFile(item_.name)) return {};
  if (spec_.filter != nullptr) {
    SHEAF_ASSIGN(const bool matches, spec_.filter->Test(&item_));
    if (!matches) return {};
  }
  ++taken_from_group_;
  if (sink_(item_)) return {};
  sink_is_full_ = true;
  last_ = {IdOf(key), std::string(key.substr(kTableBytes)),
           spec_.limit_per_group != 0 ? taken_from_group_ : 0};
  return {};
}

}  // namespace sheaf::store
