#include "store/scan/regions.h"

#include <thread>

#include "base/text.h"
#include "store/catalog/resolve.h"
#include "store/keys/catalog_keys.h"
#include "store/keys/keys.h"
#include "store/scan/region_list.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

using engine::Direction;
using engine::KeyRange;

// A region is read from one snapshot. What lies beyond this is cut by a later call.
constexpr std::uint64_t kMostBytesToCut = 256 * limits::kMiB;
// Requests that wait for the core get it this often.
constexpr std::uint64_t kMeasuredRowsPerYield = 512;

std::string BoundariesGroup(std::uint64_t table) {
  return Group(Space::kMeta, table, kBoundariesLabel);
}

// A region, by the positions of its ends; empty at the table's ends.
struct RegionBounds {
  std::string start;
  std::string end;
  bool starts_by_hand = false;

  KeyRange KeysIn(std::uint64_t table) const {
    KeyRange keys = RangeOf(Space::kItems, table);
    if (!end.empty()) keys.end = keys.begin + end;
    keys.begin += start;
    return keys;
  }
};

Result<std::vector<RegionBounds>> ReadRegionBounds(engine::Reader& reader, std::uint64_t table) {
  const std::string group = BoundariesGroup(table);
  std::vector<RegionBounds> all_bounds(1);
  SHEAF_TRY(
      reader.ForEach({group, group + '\xFF'}, [&](std::string_view key, std::string_view row) {
        const std::string position(key.substr(group.size()));
        all_bounds.back().end = position;
        all_bounds.push_back({.start = position, .starts_by_hand = row == kByHand});
        return Result<bool>(true);
      }));
  return all_bounds;
}

Result<bool> IsOneGroup(engine::Reader& reader, const KeyRange& keys) {
  const auto cursor = reader.Scan(keys, Direction::kForward);
  const bool has_rows = cursor->valid();
  if (has_rows) cursor->SkipTo(AfterGroup(engine::GroupOf(cursor->key())));
  SHEAF_TRY(cursor->status());
  return has_rows && !cursor->valid();
}

// Positions that cut `keys` into pieces of at most `piece_bytes`, a larger group being one piece.
Result<std::vector<std::string>> FindCuts(Session& session, engine::Reader& reader,
                                          const KeyRange& keys, std::uint64_t piece_bytes) {
  std::vector<std::string> cuts;
  std::string group;
  std::uint64_t before_group = 0;
  std::uint64_t in_group = 0;
  std::uint64_t rows = 0;
  SHEAF_TRY(reader.ForEach(keys, [&](std::string_view key, std::string_view row) -> Result<bool> {
    SHEAF_TRY(session.CheckCancellation());
    if (++rows % kMeasuredRowsPerYield == 0) std::this_thread::yield();
    if (engine::GroupOf(key) != group) {
      group = engine::GroupOf(key);
      before_group += std::exchange(in_group, 0);
    }
    in_group += key.size() + row.size();
    if (before_group > 0 && before_group + in_group > piece_bytes) {
      cuts.push_back(group.substr(kTableBytes));
      before_group = 0;
    }
    return cuts.size() * piece_bytes < kMostBytesToCut;
  }));
  return cuts;
}

// Leaves alone any boundary that was made by hand in the meantime.
Status MoveBoundaries(Session& session, std::uint64_t table, const std::vector<std::string>& added,
                      const std::vector<std::string>& removed) {
  const std::string group = BoundariesGroup(table);
  const std::string_view groups[] = {group};
  return session.engine().Transact(groups, [&](engine::Transaction& transaction) -> Status {
    std::string row;
    for (const std::string& position : added) {
      SHEAF_ASSIGN(const bool found, transaction.Get(group + position, row));
      if (!found) transaction.Put(group + position, kBySize);
    }
    for (const std::string& position : removed) {
      SHEAF_ASSIGN(const bool found, transaction.Get(group + position, row));
      if (found && row == kBySize) transaction.Delete(group + position);
    }
    return {};
  });
}

// Runs `body` alone on the table's boundaries, whose keys are `group` and then a position.
Status ChangeBoundaries(
    Session& session, PathView path,
    absl::FunctionRef<Status(engine::Transaction&, const Table&, const std::string& group)> body) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  SHEAF_ASSIGN(const Table table, ResolveExisting(session, path));
  const std::string group = BoundariesGroup(table.id);
  const std::string_view groups[] = {group};
  SHEAF_TRY(session.engine().Transact(
      groups, [&](engine::Transaction& transaction) { return body(transaction, table, group); }));
  session.store().state().backlog.AddWrittenTable(table.id);
  return {};
}

}  // namespace

Result<std::vector<Region>> ListRegions(Session& session, PathView path) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  SHEAF_ASSIGN(const auto all_bounds, ReadRegionBounds(*snapshot.reader, snapshot.table.id));
  std::vector<Region> regions;
  regions.reserve(all_bounds.size());
  for (const RegionBounds& bounds : all_bounds) {
    regions.push_back({BoundaryText(bounds.start), BoundaryText(bounds.end)});
  }
  return regions;
}

Result<TableDescription> DescribeTable(Session& session, PathView path) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const TableSnapshot snapshot, OpenTableSnapshot(session, path));
  const Table& table = snapshot.table;
  SHEAF_ASSIGN(const auto all_bounds, ReadRegionBounds(*snapshot.reader, table.id));

  TableDescription description{table.definition.time_to_live};
  for (const RegionBounds& bounds : all_bounds) {
    Region region{BoundaryText(bounds.start), BoundaryText(bounds.end)};
    const KeyRange keys = bounds.KeysIn(table.id);
    SHEAF_ASSIGN(region.bytes, session.store().engine().EstimateBytes(keys));
    if (region.bytes > session.store().options().region_bytes) {
      SHEAF_ASSIGN(region.oversized, IsOneGroup(*snapshot.reader, keys));
    }
    description.regions.push_back(std::move(region));
  }
  return description;
}

std::vector<std::string> EvenBoundaries(std::size_t parts) {
  std::vector<std::string> boundaries(parts + 1);
  for (std::size_t i = 1; i < parts; ++i) {
    boundaries[i] = BoundaryText(Position::StartOfSlice(i * kSlices / parts).bytes());
  }
  return boundaries;
}

Status SplitRegion(Session& session, PathView path, const Value& sharding_key) {
  const auto split = [&](engine::Transaction& transaction, const Table& table,
                         const std::string& group) -> Status {
    const KeyCodec codec = table.codec();
    SHEAF_ASSIGN(const std::string label, codec.LabelOfShardingKey(sharding_key));
    if (!codec.rule().is_declared()) {
      SHEAF_ASSIGN(const std::string text, codec.SpellShardingKey(sharding_key));
      if (text != label) {
        return Invalid(
            "{} lies inside the row group {}, which is never split; give the group's key",
            Quote(text), Quote(label));
      }
      if (!text.empty()) SHEAF_TRY(CheckName(text));
    }
    transaction.Put(group + std::string(Position::StartOfGroup(label).bytes()), kByHand);
    return {};
  };
  return ChangeBoundaries(session, path, split);
}

Status MergeRegions(Session& session, PathView table, std::string_view start_text,
                    std::string_view end_text) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const std::string start, ParseBoundary(start_text));
  SHEAF_ASSIGN(const std::string end, ParseBoundary(end_text));
  if (!end.empty() && start >= end) {
    return Invalid("Start must come before End, in the order that DescribeTable gives");
  }
  const auto merge = [&](engine::Transaction& transaction, const Table&,
                         const std::string& group) -> Status {
    std::string row;
    for (const std::string& position : {start, end}) {
      SHEAF_ASSIGN(const bool found, transaction.Get(group + position, row));
      if (found || position.empty()) continue;
      return Invalid("{} is not one of the table's boundaries now; call DescribeTable again",
                     Quote(BoundaryText(position)));
    }
    std::vector<std::string> between;
    SHEAF_TRY(transaction.ForEach({After(group + start), group + (end.empty() ? "\xFF" : end)},
                                  [&](std::string_view key, std::string_view) {
                                    between.emplace_back(key);
                                    return Result<bool>(true);
                                  }));
    for (const std::string& key : between) transaction.Delete(key);
    return {};
  };
  return ChangeBoundaries(session, table, merge);
}

Result<bool> BalanceRegions(Session& session, std::uint64_t table) {
  const std::uint64_t most = session.store().options().region_bytes;
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_ASSIGN(const auto all_bounds, ReadRegionBounds(*snapshot, table));
  std::vector<std::string> added;
  std::vector<std::string> removed;
  // Pieces start at half the limit and merge below a quarter, so neither change undoes the other.
  std::uint64_t merged_bytes = most;
  for (const RegionBounds& bounds : all_bounds) {
    const KeyRange keys = bounds.KeysIn(table);
    SHEAF_ASSIGN(const std::uint64_t bytes, session.store().engine().EstimateBytes(keys));
    if (!bounds.starts_by_hand && merged_bytes + bytes < most / 4) {
      removed.push_back(bounds.start);
      merged_bytes += bytes;
      continue;
    }
    merged_bytes = bytes;
    if (bytes <= most) continue;
    SHEAF_ASSIGN(const bool is_one_group, IsOneGroup(*snapshot, keys));
    if (is_one_group) continue;
    SHEAF_ASSIGN(const auto cuts, FindCuts(session, *snapshot, keys, most / 2));
    added.insert(added.end(), cuts.begin(), cuts.end());
    if (added.size() * (most / 2) >= kMostBytesToCut) break;
  }
  if (added.empty() && removed.empty()) return false;
  SHEAF_TRY(MoveBoundaries(session, table, added, removed));
  return true;
}

KeyRange BoundaryRowsOf(std::uint64_t table) { return KeyRange::Prefixed(BoundariesGroup(table)); }

}  // namespace sheaf::store
