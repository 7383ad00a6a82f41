#include "store/index/backfill.h"

#include <algorithm>
#include <array>
#include <span>
#include <thread>
#include <vector>

#include "base/bytes.h"
#include "store/catalog/resolve.h"
#include "store/index/entries.h"
#include "store/items/run_edit.h"
#include "store/jobs/removal.h"

namespace sheaf::store {
namespace {

// A batch shares the cost of a commit, and nobody waits long for its groups.
constexpr std::size_t kRowsPerIndexBatch = 128;
constexpr std::size_t kBytesPerIndexBatch = 4 * limits::kMiB;
// A chunk ends early once its items take this much for each row that it may have.
constexpr std::size_t kChunkBytesPerRow = 4 * limits::kKiB;

// Each takes under half a millisecond, after which requests that wait for the core get it. The
// kernel alone would keep them waiting for several.
constexpr std::uint64_t kDraftsPerYield = 256;
constexpr std::uint64_t kComparisonsPerYield = 16'384;

// It makes the entries from a snapshot and puts them in their own order, which RocksDB takes
// several times as fast as that of their items. An item that may have changed meanwhile is read
// again.
class ChunkIndexer {
 public:
  ChunkIndexer(Session& session, const BackfillChunk& chunk, const TableSnapshot& snapshot)
      : session_(session), chunk_(chunk), snapshot_(snapshot) {}

  Result<Backfilled> Run() {
    const std::size_t run_bytes = session_.store().engine().sorted_run_bytes();
    SHEAF_ASSIGN(Backfilled done, DraftEntries(std::max(run_bytes, kBytesPerIndexBatch)));
    // Otherwise neighbouring items had best stay together, since they share their groups.
    if (run_bytes != 0) {
      std::uint64_t comparisons = 0;
      std::ranges::sort(drafts_, [&](const Draft& a, const Draft& b) {
        if (++comparisons % kComparisonsPerYield == 0) std::this_thread::yield();
        return a.lead != b.lead ? a.lead < b.lead : KeyOf(a) < KeyOf(b);
      });
    }
    for (std::span<const Draft> left = drafts_; !left.empty();) {
      std::size_t count = 0;
      for (std::size_t bytes = 0;
           count < std::min(left.size(), kRowsPerIndexBatch) && bytes < kBytesPerIndexBatch;) {
        bytes += left[count++].record_bytes;
      }
      SHEAF_TRY(session_.CheckCancellation());
      SHEAF_TRY(Commit(left.first(count)));
      left = left.subspan(count);
      std::this_thread::yield();
    }
    return done;
  }

 private:
  // An entry as the snapshot gives it. Its key and then its row lie in `bytes_`.
  struct Draft {
    // The key's first bytes after the directory, which spare a sort most looks at the rest.
    std::pair<std::uint64_t, std::uint64_t> lead;
    std::uint32_t at;
    std::uint32_t row_bytes;
    std::uint32_t record_bytes : 31;
    bool is_unique : 1;
    std::uint16_t key_bytes;
    std::uint16_t position_bytes;
  };

  std::string_view KeyOf(const Draft& draft) const { return {&bytes_[draft.at], draft.key_bytes}; }

  std::string_view ItemKeyOf(const Draft& draft) {
    item_key_.resize(kTableBytes);
    return item_key_.append(KeyOf(draft).substr(draft.key_bytes - draft.position_bytes));
  }

  Result<Backfilled> DraftEntries(std::size_t memory) {
    const IndexDef* const index = BuildingIndex(snapshot_.table, chunk_.index);
    if (index == nullptr || snapshot_.table.id != chunk_.directory) return Fail(Code::kGone);
    engine::KeyRange keys = RangeOf(Space::kItems, chunk_.directory);
    keys.begin = std::max(keys.begin, chunk_.first_key);
    Backfilled done{.next_key = Prefix(Space::kItems, chunk_.directory + 1)};
    // Only the pages that are used count.
    bytes_.reserve(memory + engine::kValueBytes);
    drafts_.reserve(std::min(chunk_.most_rows, memory / sizeof(Draft)));
    std::size_t item_bytes = 0;
    SHEAF_TRY(snapshot_.reader->ForEach(
        keys, [&](std::string_view key, std::string_view row) -> Result<bool> {
          if (done.rows == chunk_.most_rows ||
              bytes_.size() + drafts_.size() * sizeof(Draft) >= memory ||
              item_bytes >= chunk_.most_rows * kChunkBytesPerRow) {
            done.next_key = key;
            return false;
          }
          if (!IsItemKey(key)) return true;
          SHEAF_TRY(session_.CheckCancellation());
          if (++done.rows % kDraftsPerYield == 0) std::this_thread::yield();
          item_bytes += SizeOfRecord(row);
          SHEAF_TRY(MakeEntry(*snapshot_.reader, snapshot_.table, *index, key, row));
          if (!entry_.key.empty()) AddDraft(key.size() - kTableBytes, SizeOfRecord(row));
          return true;
        }));
    return done;
  }

  void AddDraft(std::size_t position_bytes, std::size_t record_bytes) {
    std::array<char, 16> lead{};
    entry_.key.copy(lead.data(), lead.size(), kTableBytes);
    Draft& draft = drafts_.emplace_back();
    draft.lead = {LoadBig64(lead.data()), LoadBig64(&lead[8])};
    draft.at = bytes_.size();
    draft.row_bytes = entry_.row.size();
    draft.record_bytes = record_bytes;
    draft.is_unique = entry_.unique_bytes != 0;
    draft.key_bytes = entry_.key.size();
    draft.position_bytes = position_bytes;
    bytes_.append(entry_.key).append(entry_.row);
  }

  // These three set `entry_`. An item that is damaged or gone has none.
  Status RestoreEntry(const Draft& draft) {
    entry_.key = KeyOf(draft);
    entry_.row.assign(KeyOf(draft).end(), draft.row_bytes);
    entry_.unique_bytes = draft.is_unique ? draft.key_bytes - draft.position_bytes : 0;
    SHEAF_ASSIGN(const StoredEntry stored, StoredEntry::Decode(entry_.key, entry_.row));
    entry_.expires = stored.expires;
    return {};
  }

  Status RemakeEntry(engine::Reader& reader, const Table& table, const IndexDef& index,
                     std::string_view key) {
    entry_.key.clear();
    SHEAF_ASSIGN(const bool found, reader.Get(key, record_));
    return found ? MakeEntry(reader, table, index, key, record_) : Status();
  }

  Status MakeEntry(engine::Reader& reader, const Table& table, const IndexDef& index,
                   std::string_view key, std::string_view row) {
    Status read;
    if (IsContinued(row)) {
      read = CompleteRecord(reader, ItemKey::OfRow(key), long_record_.assign(row));
      row = long_record_;
    }
    if (read) read = maker_.Start(table.definition.key_rule(), key, row);
    if (read) {
      Status made = maker_.Make(index, entry_);
      return index.lacks_items ? Status() : made;
    }
    if (read.error().code != Code::kStorage) return read;
    LogDamagedItem(key, read.error());
    entry_.key.clear();
    return {};
  }

  Status Commit(std::span<const Draft> batch) {
    Table table{chunk_.path};
    for (const Draft& draft : batch) __builtin_prefetch(KeyOf(draft).end());
    const auto name_groups = [&](GroupSet& groups) {
      for (const Draft& draft : batch) groups.Add(engine::GroupOf(ItemKeyOf(draft)));
      return Status();
    };
    SHEAF_TRY(RunEdit(session_, {&table, 1}, name_groups,
                      [&](Edit& edit) { return PutEntries(edit, table, batch); }));
    session_.Recycle();
    return {};
  }

  Status PutEntries(Edit& edit, const Table& table, std::span<const Draft> batch) {
    const IndexDef* const index = BuildingIndex(table, chunk_.index);
    if (index == nullptr || table.id != chunk_.directory) return Fail(Code::kGone);
    SHEAF_TRY(CheckUniqueIn(*index, table.path));
    engine::Transaction& transaction = edit.transaction();
    SHEAF_TRY(
        transaction.Prefetch(batch.size(), [&](std::size_t i) { return ItemKeyOf(batch[i]); }));
    for (const Draft& draft : batch) {
      SHEAF_TRY(snapshot_.reader->IsCurrent(ItemKeyOf(draft))
                    ? RestoreEntry(draft)
                    : RemakeEntry(transaction, table, *index, ItemKeyOf(draft)));
      if (entry_.key.empty()) continue;
      if (entry_.unique_bytes != 0 &&
          edit.committer().unique_locks().Require(engine::GroupOf(entry_.key))) {
        SHEAF_TRY(CheckUnique(transaction, *index, table.definition.key_rule(), entry_,
                              /*is_written=*/false, edit.now()));
      }
      transaction.Put(entry_.key, entry_.row);
    }
    return {};
  }

  Session& session_;
  const BackfillChunk& chunk_;
  const TableSnapshot& snapshot_;
  std::string bytes_;
  std::vector<Draft> drafts_;

  EntryMaker maker_;
  IndexEntry entry_;
  std::string item_key_ = Prefix(Space::kItems, chunk_.directory);
  std::string record_;
  std::string long_record_;
};

}  // namespace

const IndexDef* BuildingIndex(const Table& table, std::uint64_t id) {
  const IndexDef* const index = table.definition.FindIndex(id);
  return index != nullptr && index->state == IndexDef::State::kBuilding ? index : nullptr;
}

Result<Backfilled> Backfill(Session& session, const BackfillChunk& chunk) {
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, chunk.path));
  return ChunkIndexer(session, chunk, snapshot).Run();
}

}  // namespace sheaf::store
