#include "table/read/piece_queue.h"

#include <algorithm>

#include "base/hash.h"
#include "store/scan/read_ahead.h"
#include "store/scan/region_list.h"

namespace sheaf::table {
namespace {

// Pieces are unequal, so each lane gets a few.
constexpr std::size_t kPiecesPerLane = 4;

Result<std::vector<Piece>> CutForLanes(store::Session& session, const Partition& partition,
                                       PathView directory, std::size_t lanes) {
  SHEAF_ASSIGN(const std::vector<store::Region> regions, store::ListRegions(session, directory));
  std::size_t wanted = lanes * kPiecesPerLane;
  // A directory with more regions is large, so its size need not be estimated.
  if (regions.size() == 1) {
    SHEAF_ASSIGN(const store::TableDescription table, store::DescribeTable(session, directory));
    wanted = std::min(BytesOf(table.regions) / kSmallestPieceBytes, wanted);
  }
  return CutRegions(partition, regions, wanted);
}

}  // namespace

Status PieceQueue::Open(std::string_view split, std::string_view marker) {
  const std::string purpose = PurposeOf(plan_);
  marker_purpose_ = fmt::format("marker {} {}", Hash(split), purpose);
  if (!split.empty()) {
    split_ = UnsealPieces(purpose, split, plan_.keys.size());
    if (!split_) {
      return Invalid(
          "the split is not from a plan for this table and filter, or the table's keys have "
          "changed; plan the query again");
    }
    if (split_->table != table_) return store::TableGone(plan_.spec.table);
  }
  if (marker.empty()) return {};

  std::optional<PieceList> left = UnsealPieces(marker_purpose_, marker, plan_.keys.size());
  if (!left) {
    return Invalid(
        "the marker is not from an earlier page of this query, or the table's keys have changed; "
        "start again without it");
  }
  if (left->table != table_) return store::TableGone(plan_.spec.table);
  ready_.assign(left->pieces.begin(), left->pieces.end());
  taken_from_split_ = left->taken_from_split;
  last_walked_ = std::move(left->last_walked);
  walk_.ResumeAfter(last_walked_);
  return {};
}

Status PieceQueue::Add(store::Session& session, const Piece& piece) {
  const auto add_whole = [&] {
    ready_.push_back(piece);
    return Status();
  };
  if (lanes_ == 1 || !piece.region_start.empty() || !piece.region_end.empty()) return add_whole();
  store::Pins pins(session);
  SHEAF_ASSIGN(const Path directory, piece.partition.Pin(plan_.spec.table, pins));
  if (store::IsKnownSmall(session, directory)) return add_whole();
  const Result<std::vector<Piece>> parts = CutForLanes(session, piece.partition, directory, lanes_);
  if (!parts) return parts.error().code == Code::kNotFound ? Status() : Fail(parts.error());
  ready_.insert(ready_.end(), parts->begin(), parts->end());
  return {};
}

Status PieceQueue::Refill(store::Session& session) {
  if (split_) {
    while (ready_.empty() && taken_from_split_ < split_->pieces.size()) {
      SHEAF_TRY(Add(session, split_->pieces[taken_from_split_++]));
    }
    return {};
  }
  const auto excluded = [&](std::string_view partition) { return pruner_.Excludes(partition); };
  while (ready_.empty()) {
    SHEAF_ASSIGN(std::optional<Partition> partition, walk_.Next(session, excluded));
    if (!partition) break;
    last_walked_ = *std::move(partition);
    SHEAF_TRY(Add(session, {.partition = last_walked_, .end_key = plan_.keys.size()}));
  }
  return {};
}

Result<std::optional<Piece>> PieceQueue::Take(store::Session& session) {
  SHEAF_TRY(Refill(session));
  if (ready_.empty()) return std::nullopt;
  Piece piece = std::move(ready_.front());
  ready_.pop_front();
  return piece;
}

Result<std::string> PieceQueue::Marker(store::Session& session) {
  SHEAF_TRY(Refill(session));
  if (ready_.empty()) return std::string();
  return SealPieces(
      marker_purpose_,
      {table_, plan_.index_id(), {ready_.begin(), ready_.end()}, taken_from_split_, last_walked_});
}

}  // namespace sheaf::table
