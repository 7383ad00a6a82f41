#include "store/scan/table_scan.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/bytes.h"
#include "base/text.h"
#include "store/catalog/catalog.h"
#include "store/catalog/pins.h"
#include "store/catalog/resolve.h"
#include "store/scan/partition_list.h"
#include "store/scan/row_walk.h"

// Every directory stores its items in the same order of position. A page walks each directory from
// the marker on, and keeps the rows that come first.
namespace sheaf::store {
namespace {

// Where partitions share a budget, each still gets far enough to be worth its seek.
constexpr std::uint64_t kFewestRowsPerPartition = 1000;

Result<KeyRule> RuleBelow(KeyRule rule, std::string_view path) {
  while (!path.empty()) {
    SHEAF_ASSIGN(rule, RuleOfPartition(rule, TakeUntil(path, '/')));
  }
  return rule;
}

struct RowPlace {
  std::size_t partition = 0;  // An index into AllPartitions.
  Position position;
  std::size_t key_bytes = 0;  // See RowWalk.
};

// The order in which a scan returns rows.
struct RowOrder {
  bool operator()(const RowPlace& a, const RowPlace& b) const {
    if (!by_group) return std::tie(a.partition, a.position) < std::tie(b.partition, b.position);
    if (a.position == b.position) return a.partition < b.partition;
    return (a.position < b.position) != reverse;
  }

  bool by_group;  // Otherwise one partition follows another.
  bool reverse;
};

// Keeps as many of the first rows as fit in a page. Once it is full, its last row only moves back,
// so it always holds every offered row up to that one.
class PageRows {
 public:
  PageRows(RowOrder order, std::uint64_t limit) : rows_(order), limit_(limit) {}

  bool Wants(const RowPlace& place) const {
    return !is_full_ || rows_.key_comp()(place, rows_.rbegin()->first);
  }

  void Offer(const RowPlace& place, absl::FunctionRef<std::string()> encode) {
    if (!Wants(place)) return NoteLeftOver();
    bytes_ += rows_.emplace_hint(rows_.end(), place, encode())->second.size();
    while (Fills(rows_.size() - 1, bytes_ - rows_.rbegin()->second.size())) {
      bytes_ -= rows_.rbegin()->second.size();
      rows_.erase(std::prev(rows_.end()));
      NoteLeftOver();
    }
    is_full_ |= Fills(rows_.size(), bytes_);
  }

  // Says that a partition's rows from `place` on were not examined, so none there can be returned.
  void NoteUnexamined(const RowPlace& place) {
    if (!frontier_ || rows_.key_comp()(place, *frontier_)) frontier_ = place;
  }
  bool has_unexamined() const { return frontier_.has_value(); }

  // Ends the page. Returns the first unexamined place, unless the page is full before that.
  std::optional<RowPlace> CutAtFrontier() {
    if (!frontier_) return std::nullopt;
    NoteLeftOver();
    if (!Wants(*frontier_)) return std::nullopt;
    rows_.erase(rows_.lower_bound(*frontier_), rows_.end());
    return frontier_;
  }

  void NoteLeftOver() { has_left_over_ = true; }
  bool has_left_over() const { return has_left_over_; }
  bool is_full() const { return is_full_; }
  std::map<RowPlace, std::string, RowOrder>& rows() { return rows_; }

 private:
  bool Fills(std::size_t count, std::size_t bytes) const {
    return (limit_ != 0 && count >= limit_) || bytes >= limits::kPageBytes;
  }

  std::map<RowPlace, std::string, RowOrder> rows_;
  const std::uint64_t limit_;
  std::size_t bytes_ = 0;
  std::optional<RowPlace> frontier_;
  bool is_full_ = false;
  bool has_left_over_ = false;
};

// Where a page ended.
struct TableMarker {
  std::uint64_t table = 0;
  Partition partition;
  GroupCounts taken;
  Position position;
  bool is_inclusive = false;  // The row at that place is still to be examined.
};

std::string TableMarkerPurpose(RowOrder order) {
  return fmt::format("table marker {} {}", order.by_group, order.reverse);
}

std::string SealTableMarker(RowOrder order, const TableMarker& marker) {
  std::string bytes;
  AppendVarint(bytes, marker.table);
  AppendSized(bytes, marker.partition.path);
  AppendVarint(bytes, marker.partition.id);
  marker.taken.AppendTo(bytes);
  AppendVarint(bytes, marker.is_inclusive);
  return Seal(TableMarkerPurpose(order), bytes.append(marker.position.bytes()));
}

Result<std::optional<TableMarker>> UnsealTableMarker(RowOrder order, std::string_view text) {
  if (text.empty()) return std::nullopt;
  const std::string bytes = Unseal(TableMarkerPurpose(order), text).value_or("");
  ByteReader reader(bytes);
  TableMarker marker{.table = reader.Varint()};
  marker.partition.path = reader.Sized();
  marker.partition.id = reader.Varint();
  marker.taken = GroupCounts::Read(reader);
  marker.is_inclusive = reader.Varint() != 0;
  marker.position = Position::Parse(reader.rest()).value_or(Position());
  if (reader.ok() && marker.position != Position()) return marker;
  return Invalid("the Marker {} is not a NextMarker of a scan like this one; send one unchanged",
                 Quote(text));
}

void MoveMarker(TableMarker& marker, const Position& position, bool is_inclusive) {
  marker.position = position;
  marker.is_inclusive = is_inclusive;
}

// Moves the rows into the page, less those past their group's limit: each partition has offered as
// many as the whole group may have. Leaves `marker` counting the last group's rows.
void TakeRows(PageRows& rows, std::uint64_t limit_per_group, TableMarker& marker, TablePage& page) {
  for (auto& [place, row] : rows.rows()) {
    MoveMarker(marker, place.position, /*is_inclusive=*/false);
    if (limit_per_group != 0 &&
        ++marker.taken.Of(place.position.bytes(), place.key_bytes) > limit_per_group) {
      continue;
    }
    page.rows.push_back(std::move(row));
  }
}

// Partitions that are read side by side share the budget. Otherwise each gets what is left.
ScanBudget BudgetOfPartition(ScanBudget budget, RowOrder order, std::size_t partitions,
                             const TablePage& page) {
  if (order.by_group) {
    budget.rows =
        std::max(budget.rows / partitions, std::min(budget.rows, kFewestRowsPerPartition));
  } else {
    budget.rows -= std::min(budget.rows, page.rows_read);
  }
  return budget;
}

}  // namespace

Result<TablePage> ScanTable(Session& session, PathView path, const ScanSpec& spec,
                            std::uint64_t limit, RowEncoder encode) {
  const RowOrder order{spec.sharding_key || spec.limit_per_group != 0, spec.reverse};
  SHEAF_ASSIGN(const std::optional<TableMarker> resume, UnsealTableMarker(order, spec.marker));
  if (!spec.sharding_key) SHEAF_TRY(session.RequireBlocking());
  Pins pins(session);
  if (resume) pins.Add(path, resume->table);
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  const Table& table = snapshot.table;
  SHEAF_ASSIGN(const ScanPlan plan, PlanScan(table.codec(), spec));
  SHEAF_ASSIGN(const auto partitions, AllPartitions(session, *snapshot.reader, table.id));

  TableMarker marker = resume.value_or(TableMarker{table.id, partitions.front()});
  const auto next =
      std::ranges::lower_bound(partitions, marker.partition.path, {}, &Partition::path);
  // A partition that was dropped is merely missing, as deleted rows are.
  if (next != partitions.end() && next->path == marker.partition.path &&
      *next != marker.partition) {
    return TableGone(path);
  }

  TablePage page;
  PageRows rows(order, limit);
  const Nanos now = session.store().Now();
  const std::size_t first = order.by_group ? 0 : next - partitions.begin();
  if (!plan.positions.empty()) {
    ExpectInEach(*snapshot.reader, std::span(partitions).subspan(first),
                 [&](std::uint64_t id) { return plan.BoundsIn(id); });
  }
  for (std::size_t i = first; i < partitions.size(); ++i) {
    if (!order.by_group && (rows.is_full() || rows.has_unexamined())) {
      rows.NoteLeftOver();
      break;
    }
    SHEAF_ASSIGN(const KeyRule rule, RuleBelow(table.definition.key_rule(), partitions[i].path));
    std::optional<RowWalk> walk;
    const auto offer = [&](const ItemView& item) {
      const RowPlace place{i, Position::OfBytes(walk->position()), walk->key_bytes()};
      rows.Offer(place, [&] { return encode(item, partitions[i].path); });
      return rows.Wants(place);
    };
    ScanResume from;
    if (resume && (order.by_group || partitions[i] == marker.partition)) {
      from = {partitions[i].id, marker.position, marker.taken,
              partitions[i] > marker.partition ||
                  (marker.is_inclusive && partitions[i] == marker.partition)};
    }
    const ScanBudget budget = BudgetOfPartition(spec.budget, order, partitions.size(), page);
    walk.emplace(*snapshot.reader, session, plan, spec,
                 WalkOptions{.now = now, .budget = budget, .skips_schema_files = true}, offer);
    SHEAF_TRY(walk->Walk({partitions[i].id, rule}, from));
    page.rows_read += walk->rows_read();
    if (walk->cut()) rows.NoteLeftOver();
    if (walk->ran_out_of_budget()) rows.NoteUnexamined({i, walk->rest().position});
  }

  const std::optional<RowPlace> frontier = rows.CutAtFrontier();
  TakeRows(rows, spec.limit_per_group, marker, page);
  if (frontier) MoveMarker(marker, frontier->position, /*is_inclusive=*/true);
  if (rows.has_left_over()) {
    marker.partition = partitions[(frontier ? *frontier : rows.rows().rbegin()->first).partition];
    page.next_marker = SealTableMarker(order, marker);
  }
  return page;
}

Result<bool> HoldsRows(Session& session, engine::Reader& reader, const Table& table) {
  const ScanSpec everything{.as_stored = true};
  SHEAF_ASSIGN(const ScanPlan plan, PlanScan(table.codec(), everything));
  bool found = false;
  const auto look = [&](const ItemView& item) { return !(found = IsRow(item)); };
  RowWalk walk(reader, session, plan, everything, {session.store().Now()}, look);
  SHEAF_TRY(walk.Walk(table.codec()));
  return found;
}

Status RequireNoPartitions(engine::Reader& reader, const Table& table) {
  SHEAF_ASSIGN(const std::vector<Partition> partitions, PartitionsIn(reader, {.id = table.id}, 1));
  if (partitions.empty()) return {};
  return Invalid("{} has partitions, and a row group lies in one of them; scan it there, as in {}",
                 Quote(table.path.text()),
                 Quote(fmt::format("{}/{}", table.path.inside(), partitions.front().path)));
}

}  // namespace sheaf::store
