#include "store/scan/key_order_scan.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/text.h"
#include "store/scan/item_loader.h"
#include "store/scan/row_walk.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kKeyOrderPurpose = "key order";
// Reading an item costs about as much as passing this many entries.
constexpr std::uint64_t kEntriesPerItem = 100;
constexpr std::size_t kWindowBytes = 4 * limits::kMiB;

struct KeyOrderPlace {
  bool scans_items = false;
  ScanResume resume;  // Its table is 0 at the start.
};

std::string SealKeyOrderPlace(const KeyOrderPlace& place) {
  std::string bytes;
  AppendVarint(bytes, place.scans_items);
  AppendVarint(bytes, place.resume.is_inclusive);
  return Seal(kKeyOrderPurpose, bytes.append(place.resume.position.bytes()));
}

Result<KeyOrderPlace> ParseKeyOrderPlace(std::string_view marker, const Table& table) {
  if (marker.empty()) return KeyOrderPlace();
  const std::string bytes = Unseal(kKeyOrderPurpose, marker).value_or("");
  ByteReader reader(bytes);
  const bool scans_items = reader.Varint() != 0;
  const bool is_inclusive = reader.Varint() != 0;
  std::optional<Position> position = Position::Parse(reader.rest());
  if (!reader.ok() || !position) {
    return Invalid("the marker is not from an earlier page of this query; start again without it");
  }
  return KeyOrderPlace{scans_items, {table.id, *std::move(position), {}, is_inclusive}};
}

// Of the entries that it is given, those with the lowest positions, in bounded memory.
class EntryWindow {
 public:
  struct Entry {
    std::string_view position() const { return {bytes.data(), position_bytes}; }
    std::string_view key() const { return {position().end(), key_bytes}; }
    std::string_view value() const { return {key().end(), bytes.data() + bytes.size()}; }
    std::size_t charge() const { return sizeof *this + bytes.size(); }

    std::string bytes;
    std::uint32_t position_bytes = 0;
    std::uint32_t key_bytes = 0;
  };

  void Add(std::string_view position, std::string_view key, std::string_view value) {
    if (end_ && position >= *end_) return;
    Entry& entry = entries_.emplace_back();
    entry.bytes.reserve(position.size() + key.size() + value.size());
    entry.bytes.append(position).append(key).append(value);
    entry.position_bytes = position.size();
    entry.key_bytes = key.size();
    bytes_ += entry.charge();
    if (bytes_ > kWindowBytes && entries_.size() > 1) DropHigherHalf();
  }

  // Takes out up to `count` of the lowest, in order. They last until the next call.
  std::span<const Entry> Take(std::size_t count) {
    // A page often needs only a few, so they are not all sorted.
    if (taken_.empty()) std::ranges::make_heap(entries_, std::greater(), &Entry::position);
    taken_.clear();
    while (taken_.size() < count && !entries_.empty()) {
      std::ranges::pop_heap(entries_, std::greater(), &Entry::position);
      taken_.push_back(std::move(entries_.back()));
      entries_.pop_back();
    }
    return taken_;
  }

  bool empty() const { return entries_.empty(); }
  bool has_dropped_any() const { return end_.has_value(); }

 private:
  void DropHigherHalf() {
    const auto half = entries_.begin() + std::ssize(entries_) / 2;
    std::ranges::nth_element(entries_, half, {}, &Entry::position);
    end_ = half->position();
    for (const Entry& entry : std::span(half, entries_.end())) bytes_ -= entry.charge();
    entries_.erase(half, entries_.end());
  }

  std::vector<Entry> entries_;
  std::vector<Entry> taken_;
  std::size_t bytes_ = 0;
  std::optional<std::string> end_;  // The lowest position that it has dropped.
};

class KeyOrderStep {
 public:
  KeyOrderStep(Session& session, engine::Reader& reader, const OrderedScan& scan,
               const Table& table, DirectorySink sink)
      : session_(session), reader_(reader), scan_(scan), table_(table), sink_(sink) {}

  Result<ScanPage> Run(std::span<const OrderedRun> runs) {
    SHEAF_ASSIGN(const KeyOrderPlace place, ParseKeyOrderPlace(scan_.marker, table_));
    if (place.scans_items) return ScanItems(place.resume);
    SHEAF_ASSIGN(const bool is_whole, PassOver(runs, place.resume.position));
    return is_whole ? OfferEntries() : ScanItems(place.resume);
  }

 private:
  // A pass should cost no more than reading the items of its page.
  std::uint64_t MostEntries() const {
    const std::uint64_t most =
        scan_.budget.rows * limits::kIndexPassEntries / limits::kScanStepRows;
    if (scan_.expected_rows == 0 || scan_.expected_rows > most) return most;
    return std::min(most, kEntriesPerItem * std::max(scan_.expected_rows, limits::kIndexPassLimit));
  }

  // Fills the window, and returns whether that took no more than the budget.
  Result<bool> PassOver(std::span<const OrderedRun> runs, const Position& after) {
    constexpr std::uint64_t kEntriesPerCheck = 256;
    if (runs.size() > 1) {
      std::vector<engine::KeyRange> ranges(runs.size());
      std::ranges::transform(runs, ranges.begin(), &OrderedRun::keys);
      reader_.ExpectScans(ranges);
    }
    const std::uint64_t most_entries = MostEntries();
    const Stopwatch stopwatch;
    std::size_t bytes = 0;
    bool fits = true;
    const auto visit = [&](std::string_view key, std::string_view value) -> Result<bool> {
      SHEAF_ASSIGN(const StoredEntry entry, StoredEntry::Decode(key, value));
      if (entry.position > after.bytes()) window_.Add(entry.position, key, value);
      bytes += key.size() + value.size();
      fits = ++entries_passed_ <= most_entries && bytes <= scan_.budget.bytes;
      if (entries_passed_ % kEntriesPerCheck != 0) return fits;
      SHEAF_TRY(session_.CheckCancellation());
      return fits &= stopwatch.elapsed() < scan_.budget.time;
    };
    for (auto run = runs.begin(); fits && run != runs.end(); ++run) {
      SHEAF_TRY(reader_.ForEach(run->keys, visit));
    }
    return fits;
  }

  Result<ScanPage> OfferEntries() {
    ItemLoader loader(session_, reader_, scan_, sink_);
    std::vector<FoundRow> rows;
    std::string_view last;
    bool goes_on = true;
    while (goes_on && !window_.empty()) {
      const std::span<const EntryWindow::Entry> entries =
          window_.Take(ItemLoader::kEntriesPerFetch);
      rows.clear();
      for (const auto& entry : entries) rows.push_back({&table_, entry.key(), entry.value()});
      SHEAF_TRY(loader.Prefetch(rows));
      for (std::size_t i = 0; i < rows.size(); ++i) {
        last = entries[i].position();
        SHEAF_ASSIGN(goes_on, loader.Offer(rows[i]));
        if (!goes_on && i + 1 < rows.size()) return PageUpTo(last);
      }
    }
    if (window_.empty() && !window_.has_dropped_any()) return ScanPage{"", entries_passed_};
    return PageUpTo(last);
  }

  ScanPage PageUpTo(std::string_view position) const {
    return {SealKeyOrderPlace({.resume = {.position = Position::OfBytes(position)}}),
            entries_passed_};
  }

  // The items that the index could hold. The filter alone tells which of them match.
  Result<ScanPlan> PlanItems(const ScanSpec& spec) const {
    if (!scan_.seek->index->is_local()) return PlanScan(table_.codec(), spec);
    std::set<std::string> labels;
    for (const std::string& key : scan_.sharding_keys) {
      SHEAF_ASSIGN(std::string label, table_.codec().LabelOfShardingKey(Value::String(key)));
      labels.insert(std::move(label));
    }
    return PlanGroups(labels);
  }

  Result<ScanPage> ScanItems(const ScanResume& resume) {
    window_ = {};
    const ScanSpec spec{.filter = scan_.filter};
    SHEAF_ASSIGN(const ScanPlan plan, PlanItems(spec));
    const auto deliver = [&](const ItemView& item) { return sink_(item, table_.path); };
    RowWalk walk(reader_, session_, plan, spec,
                 {.now = session_.store().Now(),
                  .budget = scan_.budget,
                  .skips_schema_files = true,
                  .outlives_reader = session_.store().engine().is_shared()},
                 deliver);
    SHEAF_TRY(walk.Walk(table_.codec(), resume));
    return ScanPage{walk.cut() ? SealKeyOrderPlace({true, walk.rest()}) : "",
                    entries_passed_ + walk.rows_read()};
  }

  Session& session_;
  engine::Reader& reader_;
  const OrderedScan& scan_;
  const Table& table_;
  const DirectorySink sink_;
  EntryWindow window_;
  std::uint64_t entries_passed_ = 0;
};

}  // namespace

bool IsKeyOrderMarker(std::string_view marker) {
  return Unseal(kKeyOrderPurpose, marker).has_value();
}

Result<ScanPage> ScanInKeyOrder(Session& session, engine::Reader& reader, const OrderedScan& scan,
                                const Table& table, std::span<const OrderedRun> runs,
                                DirectorySink sink) {
  SHEAF_TRY(session.RequireBlocking());
  return KeyOrderStep(session, reader, scan, table, sink).Run(runs);
}

}  // namespace sheaf::store
