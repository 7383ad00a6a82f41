#include "store/scan/ordered_scan.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "store/catalog/directory.h"
#include "store/catalog/resolve.h"
#include "store/index/entries.h"
#include "store/jobs/job.h"
#include "store/scan/partition_list.h"
#include "store/scan/run_merge.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// About half a millisecond of an event loop's time.
constexpr std::size_t kNonBlockingRuns = 32;
constexpr std::uint64_t kNonBlockingRows = 200;
constexpr std::size_t kNonBlockingRowBytes = 256 * limits::kKiB;
// The items of up to this many entries are fetched together.
constexpr std::uint64_t kEntriesPerFetch = 256;

std::string OrderedMarkerPurpose(const OrderedScan& scan) {
  return fmt::format("ordered {} {} {} {}", scan.seek != nullptr ? scan.seek->index->id : 0,
                     scan.reverse, scan.missing_last, scan.order_by);
}

Result<std::optional<MergePlace>> ParseOrderedMarker(const OrderedScan& scan) {
  if (scan.marker.empty()) return std::nullopt;
  const std::string bytes = Unseal(OrderedMarkerPurpose(scan), scan.marker).value_or("");
  ByteReader reader(bytes);
  MergePlace place{.directory = reader.Varint()};
  place.tie = reader.Little<std::uint64_t>();
  place.bytes = reader.rest();
  if (reader.ok()) return place;
  return Invalid("the marker is not from an earlier page of this query; start again without it");
}

std::string SealOrderedMarker(const OrderedScan& scan, const MergePlace& place) {
  std::string bytes;
  AppendVarint(bytes, place.directory);
  AppendLittle(bytes, place.tie);
  return Seal(OrderedMarkerPurpose(scan), bytes.append(place.bytes));
}

// Turns the rows of a merge into the items that match.
class OrderedWalk {
 public:
  OrderedWalk(Session& session, engine::Reader& reader, const OrderedScan& scan, DirectorySink sink)
      : session_(session), reader_(reader), scan_(scan), sink_(sink) {}

  Result<ScanPage> Walk(RunMerge& merge) {
    const bool fetches_ahead = scan_.seek != nullptr;
    std::uint64_t count =
        fetches_ahead ? std::min(scan_.expected_rows - 1, kEntriesPerFetch - 1) + 1 : 1;
    rows_.reserve(count);
    SHEAF_ASSIGN(bool has_more, merge.Next());
    while (has_more) {
      rows_.clear();
      taken_.clear();
      while (has_more && rows_.size() < count && taken_.size() < limits::kMiB) {
        Take(merge);
        SHEAF_ASSIGN(has_more, merge.Next());
      }
      if (rows_.size() > 1) SHEAF_TRY(FetchItems());
      for (const MergedRow& row : rows_) {
        SHEAF_ASSIGN(const bool wants_more, Offer(row));
        if (wants_more && !IsBudgetSpent()) continue;
        const bool is_last = !has_more && &row == &rows_.back();
        return ScanPage{is_last ? "" : SealOrderedMarker(scan_, PlaceOf(row)), rows_read_};
      }
      if (fetches_ahead) count = std::min(2 * count, kEntriesPerFetch);
    }
    return ScanPage{"", rows_read_};
  }

 private:
  // An entry or an item, which outlasts the merge's next move. Its bytes lie in `taken_`.
  struct MergedRow {
    const OrderedRun* run = nullptr;
    std::uint64_t tie = 0;
    std::size_t at = 0;
    std::size_t key_bytes = 0;
    std::size_t value_bytes = 0;
  };

  void Take(const RunMerge& merge) {
    const engine::Cursor& row = merge.row();
    rows_.push_back(
        {&merge.run(), merge.place().tie, taken_.size(), row.key().size(), row.value().size()});
    taken_.append(row.key()).append(row.value());
  }

  std::string_view KeyOf(const MergedRow& row) const { return {&taken_[row.at], row.key_bytes}; }
  std::string_view ValueOf(const MergedRow& row) const {
    return {KeyOf(row).end(), row.value_bytes};
  }
  MergePlace PlaceOf(const MergedRow& row) const {
    return {row.run->PlaceOf(KeyOf(row)), row.run->table->id, row.tie};
  }

  bool IsBudgetSpent() const {
    constexpr std::uint64_t kRowsPerClockReading = 32;
    return rows_read_ >= scan_.budget.rows || bytes_read_ >= scan_.budget.bytes ||
           (rows_read_ % kRowsPerClockReading == 0 && stopwatch_.elapsed() >= scan_.budget.time);
  }

  void EnterDirectory(const Table& table) {
    if (std::exchange(table_, &table) == &table) return;
    item_key_ = Prefix(Space::kItems, table.id);
    item_.directory_inode = InodeOfDirectory(table.id);
    is_covered_ = scan_.seek != nullptr && scan_.attributes &&
                  Covers(*scan_.seek->index, table.definition.key_rule(), *scan_.attributes);
  }

  bool NeedsItem(const StoredEntry& entry) const {
    return entry.content == StoredEntry::Content::kNothing ||
           (entry.content == StoredEntry::Content::kAttributes && !is_covered_);
  }

  std::string_view KeyOfItem(const StoredEntry& entry) {
    item_key_.resize(kTableBytes);
    return item_key_.append(entry.position);
  }

  Status FetchItems() {
    return reader_.Prefetch(rows_.size(), [&](std::size_t i) {
      EnterDirectory(*rows_[i].run->table);
      const Result<StoredEntry> entry = StoredEntry::Decode(KeyOf(rows_[i]), ValueOf(rows_[i]));
      return entry && NeedsItem(*entry) ? KeyOfItem(*entry) : std::string_view();
    });
  }

  // Returns whether the sink wants more.
  Result<bool> Offer(const MergedRow& row) {
    EnterDirectory(*row.run->table);
    bytes_read_ += row.value_bytes;
    if (++rows_read_ > kNonBlockingRows || bytes_read_ > kNonBlockingRowBytes)
      SHEAF_TRY(session_.RequireBlocking());
    SHEAF_TRY(session_.CheckCancellation());
    SHEAF_ASSIGN(const bool is_live,
                 scan_.seek != nullptr ? LoadEntry(row) : LoadRecord(KeyOf(row), ValueOf(row)));
    if (!is_live || (row.run->key_bytes != 0 && keys_.key_bytes() != row.run->key_bytes))
      return true;
    SHEAF_ASSIGN(const bool matches, scan_.filter != nullptr ? scan_.filter->Test(&item_) : true);
    return !matches || sink_(item_, table_->path);
  }

  // Each of these two sets `item_`, and returns whether that is a live row.
  Result<bool> LoadEntry(const MergedRow& row) {
    SHEAF_ASSIGN(const StoredEntry entry, StoredEntry::Decode(KeyOf(row), ValueOf(row)));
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

  Result<bool> LoadRecord(std::string_view key, std::string_view row) {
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

  Session& session_;
  engine::Reader& reader_;
  const OrderedScan& scan_;
  const DirectorySink sink_;
  const Nanos now_ = session_.store().Now();
  const Stopwatch stopwatch_;
  std::uint64_t rows_read_ = 0;
  std::size_t bytes_read_ = 0;
  std::vector<MergedRow> rows_;
  std::string taken_;

  const Table* table_ = nullptr;
  bool is_covered_ = false;
  std::string item_key_;
  std::string record_;
  std::string long_record_;
  ItemView item_;
  NameBuffer name_;
  KeyAttributes keys_;
};

Status RequireReady(const Table& table, const IndexDef& wanted) {
  const IndexDef* const index = table.definition.FindIndex(wanted.id);
  if (index != nullptr && index->state == IndexDef::State::kReady) return {};
  return IndexGone();
}

}  // namespace

Failure IndexGone() {
  return Fail(Code::kGone,
              "the index that this query read was dropped, or is being built again; start again, "
              "without any marker or split");
}

Result<ScanPage> ScanInOrder(Session& session, const OrderedScan& scan, DirectorySink sink) {
  std::vector<Table> tables;
  SHEAF_ASSIGN(const auto snapshot, OpenSnapshotOf(session, scan.directories, tables));
  std::vector<OrderedRun> runs;
  for (const Table& table : tables) {
    if (scan.seek != nullptr) SHEAF_TRY(RequireReady(table, *scan.seek->index));
    SHEAF_TRY(AddOrderedRuns(scan, table, runs));
    if (runs.size() > kNonBlockingRuns) SHEAF_TRY(session.RequireBlocking());
    if (!scan.order_by.empty() && runs.size() > limits::kOrderedRanges) {
      return Fail(Code::kTooLarge,
                  "this order takes merging more than {} ranges, one for each key in each "
                  "partition; restrict the filter to fewer",
                  limits::kOrderedRanges);
    }
  }
  return ScanRuns(session, *snapshot, scan, std::move(runs), sink);
}

Result<ScanPage> ScanRuns(Session& session, engine::Reader& reader, const OrderedScan& scan,
                          std::vector<OrderedRun> runs, DirectorySink sink) {
  SHEAF_ASSIGN(const std::optional<MergePlace> after, ParseOrderedMarker(scan));
  RunMerge merge(reader, std::move(runs), scan.reverse, after ? &*after : nullptr);
  return OrderedWalk(session, reader, scan, sink).Walk(merge);
}

Result<bool> HasPartitions(Session& session, PathView table) {
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, table));
  SHEAF_ASSIGN(const auto first, PartitionsIn(*snapshot.reader, {.id = snapshot.table.id}, 1));
  return !first.empty();
}

}  // namespace sheaf::store
