#include "store/scan/item_loader.h"

#include <utility>

#include "base/text.h"
#include "store/catalog/directory.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// About half a millisecond of an event loop's time.
constexpr std::uint64_t kNonBlockingRows = 200;
constexpr std::size_t kNonBlockingRowBytes = 256 * limits::kKiB;

}  // namespace

Status ItemLoader::Prefetch(std::span<const FoundRow> entries) {
  if (entries.size() < 2) return {};
  return reader_.Prefetch(entries.size(), [&](std::size_t i) {
    EnterDirectory(*entries[i].table);
    const Result<StoredEntry> entry = StoredEntry::Decode(entries[i].key, entries[i].value);
    return entry && NeedsItem(*entry) ? KeyOfItem(*entry) : std::string_view();
  });
}

Result<bool> ItemLoader::Offer(const FoundRow& row) {
  EnterDirectory(*row.table);
  bytes_read_ += row.value.size();
  if (++rows_read_ > kNonBlockingRows || bytes_read_ > kNonBlockingRowBytes)
    SHEAF_TRY(session_.RequireBlocking());
  SHEAF_TRY(session_.CheckCancellation());
  SHEAF_ASSIGN(const bool is_live,
               scan_.seek != nullptr ? LoadEntry(row) : LoadRecord(row.key, row.value));
  if (is_live && (row.key_bytes == 0 || keys_.key_bytes() == row.key_bytes)) {
    SHEAF_ASSIGN(const bool matches, scan_.filter != nullptr ? scan_.filter->Test(&item_) : true);
    if (matches && !sink_(item_, table_->path)) return false;
  }
  return !IsBudgetSpent();
}

bool ItemLoader::IsBudgetSpent() const {
  constexpr std::uint64_t kRowsPerClockReading = 32;
  return rows_read_ >= scan_.budget.rows || bytes_read_ >= scan_.budget.bytes ||
         (rows_read_ % kRowsPerClockReading == 0 && stopwatch_.elapsed() >= scan_.budget.time);
}

void ItemLoader::EnterDirectory(const Table& table) {
  if (std::exchange(table_, &table) == &table) return;
  item_key_ = Prefix(Space::kItems, table.id);
  item_.directory_inode = InodeOfDirectory(table.id);
  is_covered_ = scan_.seek != nullptr && scan_.attributes &&
                Covers(*scan_.seek->index, table.definition.key_rule(), *scan_.attributes);
}

bool ItemLoader::NeedsItem(const StoredEntry& entry) const {
  return entry.content == StoredEntry::Content::kNothing ||
         (entry.content == StoredEntry::Content::kAttributes && !is_covered_);
}

std::string_view ItemLoader::KeyOfItem(const StoredEntry& entry) {
  item_key_.resize(kTableBytes);
  return item_key_.append(entry.position);
}

Result<bool> ItemLoader::LoadEntry(const FoundRow& row) {
  SHEAF_ASSIGN(const StoredEntry entry, StoredEntry::Decode(row.key, row.value));
  if (entry.ExpiredAt(now_)) return false;
  const std::string_view key = KeyOfItem(entry);
  if (NeedsItem(entry)) {
    SHEAF_ASSIGN(const bool found, reader_.Get(key, record_));
    if (!found)
      return Fail(Code::kStorage,
                  "the index {} has an entry without an item; drop it, and create it again",
                  Quote(scan_.seek->index->name));
    bytes_read_ += record_.size();
    return LoadRecord(key, record_);
  }
  if (entry.content == StoredEntry::Content::kRecord) return LoadRecord(key, entry.bytes);
  item_.header = {.expires = entry.expires};
  SHEAF_ASSIGN(item_.attributes, AttributesView::Parse(entry.bytes));
  table_->codec().DecodeName(key, name_, item_);
  keys_.CompletePartitions(table_->definition.key_rule(), item_);
  return true;
}

Result<bool> ItemLoader::LoadRecord(std::string_view key, std::string_view row) {
  if (IsContinued(row)) [[unlikely]] {
    SHEAF_TRY(session_.RequireBlocking());
    ItemMemory& memory = session_.state().memory;
    SHEAF_TRY(memory.Retry(
        [&] { return memory.Reserve(ItemMemory::kCopiesToRead * SizeOfRecord(row)); }));
    SHEAF_TRY(CompleteRecord(reader_, ItemKey::OfRow(key), long_record_.assign(row)));
    row = long_record_;
    bytes_read_ += row.size();
  }
  SHEAF_TRY(DecodeRecord(row, item_));
  table_->codec().DecodeName(key, name_, item_);
  const KeyRule& rule = table_->definition.key_rule();
  if (rule.derives_attributes()) keys_.Complete(rule, item_);
  return !item_.header.ExpiredAt(now_) && !IsSchemaFile(item_.name);
}

}  // namespace sheaf::store
