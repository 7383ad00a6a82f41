#include "store/scan/key_scan.h"

#include <algorithm>

#include "model/key_tuple.h"
#include "store/catalog/pins.h"
#include "store/catalog/resolve.h"
#include "store/index/entries.h"
#include "store/scan/ordered_runs.h"
#include "store/scan/row_walk.h"

namespace sheaf::store {
namespace {

using KeyRanges = std::vector<engine::KeyRange>;

std::string WithPart(std::string start, const Value& value) {
  AppendIndexPart(start, value);
  return start;
}

// `start` is what the scan's equal columns make of a key.
engine::KeyRange RangeAfter(const std::string& start, const KeyScan& scan) {
  if (scan.prefix) {
    // The last byte ends the part.
    const std::string whole = WithPart(start, *scan.prefix);
    return engine::KeyRange::Prefixed(std::string_view(whole).substr(0, whole.size() - 1));
  }
  engine::KeyRange range{start, start + kMissingPart};
  if (scan.lower) range.begin = WithPart(start, scan.lower->value);
  if (scan.lower && !scan.lower->is_inclusive) range.begin = AfterParts(range.begin);
  if (scan.upper) range.end = WithPart(start, scan.upper->value);
  if (scan.upper && scan.upper->is_inclusive) range.end = AfterParts(range.end);
  return range;
}

Result<std::string> StartOfKey(const Table& table, const KeyScan& scan) {
  const IndexDef* const index = scan.index;
  const bool is_global = index != nullptr && !index->is_local();
  const std::size_t key_columns = is_global ? index->key.size() : 1;
  std::string key;
  if (is_global) {
    for (const Value& value : scan.equal.first(key_columns)) AppendIndexPart(key, value);
  } else {
    SHEAF_ASSIGN(key, table.codec().LabelOfShardingKey(scan.equal.front()));
  }
  std::string start;
  if (index != nullptr) {
    SetIndexGroup(start, table.id, index->id, key, index->is_local());
  } else {
    SetSlicedGroup(start, Space::kItems, table.id, key);
    start.push_back(table.definition.key_rule().sorting_key.exists() ? kSorted : kBare);
  }
  for (const Value& value : scan.equal.subspan(key_columns)) AppendIndexPart(start, value);
  return start;
}

// In order of key.
Result<KeyRanges> RangesOfScan(const Table& table, const KeyScan& scan) {
  if (!scan.equal.empty()) {
    SHEAF_ASSIGN(const std::string start, StartOfKey(table, scan));
    return KeyRanges{RangeAfter(start, scan)};
  }
  SHEAF_ASSIGN(
      const ScanPlan plan,
      PlanScan(table.codec(), {.segment = scan.segment, .total_segments = scan.total_segments}));
  KeyRanges ranges;
  if (plan.positions.empty()) return ranges;
  if (scan.index == nullptr) return KeyRanges{plan.BoundsIn(table.id)};
  const engine::KeyRange& slices = plan.positions.front();
  for (char slice = slices.begin.front(); slice < slices.end.front(); ++slice) {
    ranges.push_back(EntriesInSlice(table.id, slice, scan.index->id));
  }
  return ranges;
}

// The key of the row, or of its entry unless `index` is null.
Result<std::string> KeyOfRow(const Table& table, const IndexDef* index, const AttributesView& row) {
  const KeyRule& rule = table.definition.key_rule();
  const Value keys[] = {row.Find(rule.key.name).value_or(Value::Null()),
                        row.Find(rule.sorting_key.name).value_or(Value::Null())};
  ItemKey key;
  ItemName name;
  SHEAF_TRY(table.Locate(ItemRef(std::span(keys, rule.sorting_key.exists() ? 2 : 1)), key, name));
  if (index == nullptr) return std::string(key.bytes());
  std::string record;
  EncodeRecord({}, row.encoded(), record);
  EntryMaker maker;
  IndexEntry entry;
  SHEAF_TRY(maker.Start(rule, key.bytes(), record));
  SHEAF_TRY(maker.Make(*index, entry));
  return std::move(entry.key);
}

Status StartAfter(const Table& table, const KeyScan& scan, KeyRanges& ranges) {
  SHEAF_ASSIGN(const std::string key, KeyOfRow(table, scan.index, *scan.after));
  if (std::ranges::none_of(ranges, [&](const auto& range) { return range.Contains(key); })) {
    return Invalid("the starting key is outside the {}; give the last key of an earlier page",
                   scan.equal.empty() ? "segment" : "key condition");
  }
  for (engine::KeyRange& range : ranges) {
    if (scan.reverse) {
      range.end = std::min(range.end, key);
    } else {
      range.begin = std::max(range.begin, After(key));
    }
  }
  return {};
}

Result<TableSnapshot> SnapshotOfSame(Session& session, const Table& table) {
  Result<TableSnapshot> snapshot = OpenTableSnapshot(session, table.path);
  if (snapshot && snapshot->table.id != table.id) return TableGone(table.path);
  return snapshot;
}

Status ScanItemsByKey(Session& session, const Table& table, const KeyScan& scan,
                      const engine::KeyRange& keys, ItemSink sink) {
  const ScanPlan plan = PlanRange({keys.begin.substr(kTableBytes), keys.end.substr(kTableBytes)});
  const ScanSpec spec{.reverse = scan.reverse};
  for (ScanResume resume;;) {
    SHEAF_ASSIGN(const TableSnapshot snapshot, SnapshotOfSame(session, table));
    RowWalk walk(*snapshot.reader, session, plan, spec,
                 {.now = session.store().Now(), .budget = ScanBudget(), .skips_names = true}, sink);
    SHEAF_TRY(walk.Walk(table.codec(), resume));
    if (!walk.ran_out_of_budget()) return {};
    resume = walk.rest();
  }
}

Status ScanEntriesByKey(Session& session, const Table& table, const KeyScan& scan,
                        const KeyRanges& ranges, ItemSink sink) {
  const IndexSeek seek{.index = scan.index};
  OrderedScan ordered{.seek = &seek,
                      .reverse = scan.reverse,
                      .attributes = scan.attributes,
                      .expected_rows = scan.expected_rows};
  bool wants_more = true;
  std::string marker;
  do {
    SHEAF_ASSIGN(const TableSnapshot snapshot, SnapshotOfSame(session, table));
    const IndexDef* const index = snapshot.table.definition.FindIndex(scan.index->id);
    if (index == nullptr || index->state != IndexDef::State::kReady) return IndexGone();
    std::vector<OrderedRun> runs;
    for (const engine::KeyRange& range : ranges) runs.push_back({&table, range, kTableBytes});
    ordered.marker = marker;
    SHEAF_ASSIGN(ScanPage page,
                 ScanRuns(session, *snapshot.reader, ordered, std::move(runs),
                          [&](const ItemView& item, PathView) { return wants_more = sink(item); }));
    marker = std::move(page.next_marker);
  } while (wants_more && !marker.empty());
  return {};
}

}  // namespace

Status ScanByKey(Session& session, const Table& table, const KeyScan& scan, ItemSink sink) {
  if (scan.equal.empty()) SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(KeyRanges ranges, RangesOfScan(table, scan));
  if (scan.after != nullptr) SHEAF_TRY(StartAfter(table, scan, ranges));
  std::erase_if(ranges, [](const engine::KeyRange& range) { return range.empty(); });
  if (ranges.empty()) return {};
  // A declared table's row has its keys, and a file has no attribute.
  const auto if_row = [&](const ItemView& item) {
    return item.attributes.size() == 0 || sink(item);
  };
  if (scan.index != nullptr) return ScanEntriesByKey(session, table, scan, ranges, if_row);
  return ScanItemsByKey(session, table, scan, ranges.front(), if_row);
}

Result<double> ShareBefore(Session& session, const Table& table, const AttributesView& row) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const std::string key, KeyOfRow(table, nullptr, row));
  engine::Engine& engine = session.store().engine();
  const auto share_of = [&](std::size_t prefix_bytes) -> Result<double> {
    const engine::KeyRange all = engine::KeyRange::Prefixed(key.substr(0, prefix_bytes));
    SHEAF_ASSIGN(const std::uint64_t total, engine.EstimateBytes(all));
    SHEAF_ASSIGN(const std::uint64_t before, engine.EstimateBytes({all.begin, key}));
    if (before == 0 || before > total) return 0.5;
    return static_cast<double>(before) / static_cast<double>(total);
  };
  if (!engine.is_shared()) return share_of(kTableBytes);
  // A cluster measures only the start of a large range, and slices hold about as many groups each.
  SHEAF_ASSIGN(const double of_slice, share_of(kTableBytes + 1));
  return (key[kTableBytes] + of_slice) / kSlices;
}

}  // namespace sheaf::store
