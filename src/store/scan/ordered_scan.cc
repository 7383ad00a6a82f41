#include "store/scan/ordered_scan.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"
#include "store/catalog/resolve.h"
#include "store/scan/item_loader.h"
#include "store/scan/key_order_scan.h"
#include "store/scan/partition_list.h"
#include "store/scan/run_merge.h"

namespace sheaf::store {
namespace {

// About half a millisecond of an event loop's time.
constexpr std::size_t kNonBlockingRuns = 32;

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

// Takes the rows of a merge a few at a time, so that their items can be fetched together.
class OrderedWalk {
 public:
  OrderedWalk(Session& session, engine::Reader& reader, const OrderedScan& scan, DirectorySink sink)
      : scan_(scan), loader_(session, reader, scan, sink) {}

  Result<ScanPage> Walk(RunMerge& merge) {
    const std::uint64_t most = scan_.seek != nullptr ? ItemLoader::kEntriesPerFetch : 1;
    std::uint64_t count = std::min(scan_.expected_rows - 1, most - 1) + 1;
    rows_.reserve(count);
    sources_.reserve(count);
    SHEAF_ASSIGN(has_more_, merge.Next());
    for (; has_more_; count = std::min(2 * count, most)) {
      SHEAF_TRY(Take(merge, count));
      SHEAF_TRY(loader_.Prefetch(rows_));
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        SHEAF_ASSIGN(const bool goes_on, loader_.Offer(rows_[i]));
        if (goes_on) continue;
        const bool is_last = !has_more_ && i + 1 == rows_.size();
        return ScanPage{is_last ? "" : SealOrderedMarker(scan_, PlaceOf(i)), loader_.rows_read()};
      }
    }
    return ScanPage{"", loader_.rows_read()};
  }

 private:
  struct RowSource {
    const OrderedRun* run = nullptr;
    std::uint64_t tie = 0;
    std::size_t key_bytes = 0;
    std::size_t value_bytes = 0;
  };

  // Copies the next rows, so that they outlast the merge's moves.
  Status Take(RunMerge& merge, std::size_t count) {
    sources_.clear();
    taken_.clear();
    while (has_more_ && sources_.size() < count && taken_.size() < limits::kMiB) {
      const engine::Cursor& row = merge.row();
      sources_.push_back({&merge.run(), merge.place().tie, row.key().size(), row.value().size()});
      taken_.append(row.key()).append(row.value());
      SHEAF_ASSIGN(has_more_, merge.Next());
    }
    rows_.clear();
    const char* next = taken_.data();
    for (const auto& [run, tie, key_bytes, value_bytes] : sources_) {
      rows_.push_back(
          {run->table, {next, key_bytes}, {next + key_bytes, value_bytes}, run->key_bytes});
      next += key_bytes + value_bytes;
    }
    return {};
  }

  MergePlace PlaceOf(std::size_t i) const {
    return {sources_[i].run->PlaceOf(rows_[i].key), rows_[i].table->id, sources_[i].tie};
  }

  const OrderedScan& scan_;
  ItemLoader loader_;
  bool has_more_ = false;
  std::vector<FoundRow> rows_;  // Their bytes lie in `taken_`.
  std::vector<RowSource> sources_;
  std::string taken_;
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
  const bool is_in_key_order =
      scan.seek != nullptr && tables.size() == 1 &&
      (scan.marker.empty() ? scan.in_key_order
                           : scan.order_by.empty() && IsKeyOrderMarker(scan.marker));
  if (is_in_key_order) return ScanInKeyOrder(session, *snapshot, scan, tables.front(), runs, sink);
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
