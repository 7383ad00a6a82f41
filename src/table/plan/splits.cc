#include "table/plan/splits.h"

#include <algorithm>

#include "store/scan/region_list.h"
#include "table/plan/partitions.h"
#include "table/plan/pieces.h"
#include "table/plan/pruner.h"

namespace sheaf::table {
namespace {

// Lookups are cheap, so a split takes a batch of them.
constexpr std::uint64_t kFewestLookupsPerPiece = 256;

// A directory that the plan reads.
struct Part {
  Partition partition;
  bool innermost = false;
  std::vector<store::Region> regions;  // For a full scan.
};

Result<std::vector<store::Region>> RegionsOfPart(store::Session& session, PathView directory,
                                                 bool needs_sizes) {
  if (!needs_sizes) return store::ListRegions(session, directory);
  SHEAF_ASSIGN(store::TableDescription description, store::DescribeTable(session, directory));
  return std::move(description.regions);
}

Result<std::vector<Part>> FindParts(store::Session& session, const Plan& plan,
                                    std::size_t max_splits, SplitPlan& counts) {
  SHEAF_ASSIGN(const std::vector<Partition> partitions, AllPartitions(session, plan.spec.table));
  Pruner pruner(plan);
  std::vector<Part> parts;
  for (std::size_t i = 0; i < partitions.size(); ++i) {
    Part part{partitions[i]};
    part.innermost = i + 1 == partitions.size() || !partitions[i].IsParentOf(partitions[i + 1]);
    counts.partitions_total += part.innermost;
    if (pruner.Excludes(part.partition.path)) continue;
    if (plan.access == Access::kFullScan) {
      store::Pins pins(session);
      SHEAF_ASSIGN(const Path directory, part.partition.Pin(plan.spec.table, pins));
      auto regions = RegionsOfPart(session, directory, max_splits > 1 || !part.innermost);
      if (!regions && regions.error().code == Code::kNotFound) continue;
      SHEAF_ASSIGN(part.regions, std::move(regions));
    }
    counts.partitions_read += part.innermost;
    parts.push_back(std::move(part));
  }
  return parts;
}

// An outer directory nearly never has items, so its piece weighs nothing and joins the next split.
std::vector<Piece> CutFullScan(const std::vector<Part>& parts, std::size_t max_splits) {
  std::uint64_t total = 0;
  for (const Part& part : parts) total += BytesOf(part.regions);
  const std::uint64_t piece_bytes =
      max_splits == 0 ? UINT64_MAX : std::max(total / max_splits, kSmallestPieceBytes);
  std::vector<Piece> pieces;
  for (const Part& part : parts) {
    const std::size_t wanted = std::max(part.regions.size(), BytesOf(part.regions) / piece_bytes);
    for (Piece& piece : CutRegions(part.partition, part.regions, wanted)) {
      const bool counts = part.innermost || piece.weight >= kSmallestPieceBytes;
      piece.weight = counts ? piece.weight + 1 : 0;
      pieces.push_back(std::move(piece));
    }
  }
  return pieces;
}

std::vector<Piece> CutKeys(const Plan& plan, const std::vector<Part>& parts,
                           std::size_t max_splits) {
  const std::uint64_t keys = plan.keys.size();
  const std::uint64_t fewest = plan.access == Access::kLookup ? kFewestLookupsPerPiece : 1;
  const std::uint64_t step =
      max_splits == 0 ? keys : std::max(fewest, keys * parts.size() / max_splits);
  std::vector<Piece> pieces;
  for (const Part& part : parts) {
    for (std::uint64_t first = 0, end = 0; first < keys; first = end) {
      end = part.innermost ? std::min(first + step, keys) : keys;
      pieces.push_back({.partition = part.partition,
                        .first_key = first,
                        .end_key = end,
                        .weight = part.innermost ? end - first : 0});
    }
  }
  return pieces;
}

std::vector<Piece> Cut(const Plan& plan, const std::vector<Part>& parts, std::size_t max_splits) {
  // An ordered read merges all the partitions, so its one split only names the table.
  if (!plan.spec.order_by.empty()) return {};
  if (plan.access == Access::kFullScan) return CutFullScan(parts, max_splits);
  if (plan.access != Access::kIndex) return CutKeys(plan, parts, max_splits);
  std::vector<Piece> pieces;
  pieces.reserve(parts.size());
  for (const Part& part : parts)
    pieces.push_back({.partition = part.partition, .weight = part.innermost});
  return pieces;
}

// Deals the pieces out, in order, into from 1 to `most` lists of about one weight.
std::vector<PieceList> Pack(std::vector<Piece> pieces, std::size_t most) {
  const std::size_t weighty = std::ranges::count_if(pieces, &Piece::weight);
  std::uint64_t total = 0;
  for (Piece& piece : pieces) {
    if (weighty <= most) piece.weight = piece.weight != 0;
    total += piece.weight;
  }
  most = std::min(most, weighty);

  std::vector<PieceList> lists(1);
  std::uint64_t before = 0;
  std::uint64_t share = 0;
  for (Piece& piece : pieces) {
    if (before < total && before * most / total > share) {
      share = before * most / total;
      lists.emplace_back();
    }
    before += piece.weight;
    std::vector<Piece>& list = lists.back().pieces;
    if (!list.empty() && list.back().partition == piece.partition) {
      list.back().region_end = std::move(piece.region_end);
      list.back().end_key = piece.end_key;
    } else {
      list.push_back(std::move(piece));
    }
  }
  return lists;
}

}  // namespace

Result<SplitPlan> Split(store::Session& session, const Plan& plan, std::size_t max_splits) {
  max_splits = std::min(max_splits, limits::kSplits);
  store::Pins pins(session);
  SHEAF_ASSIGN(const std::uint64_t table, pins.AddCurrent(plan.spec.table));
  SplitPlan result;
  SHEAF_ASSIGN(const std::vector<Part> parts, FindParts(session, plan, max_splits, result));
  std::vector<Piece> pieces = Cut(plan, parts, max_splits);
  const std::string purpose = PurposeOf(plan);
  for (PieceList& list : Pack(std::move(pieces), max_splits == 0 ? limits::kSplits : max_splits)) {
    list.table = table;
    list.index = plan.index_id();
    result.splits.push_back(SealPieces(purpose, list));
  }
  return result;
}

}  // namespace sheaf::table
