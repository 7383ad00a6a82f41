#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "store/scan/regions.h"
#include "table/plan/partitions.h"
#include "table/plan/plan.h"

// The units of a plan's work, of which splits and markers are lists.
namespace sheaf::table {

// Dividing less than this between threads or workers costs more than it gains.
inline constexpr std::uint64_t kSmallestPieceBytes = limits::kMiB;

// What is left to read of one part of one directory.
struct Piece {
  Partition partition;

  // For a full scan.
  std::string region_start;
  std::string region_end;
  // For the others: indexes into Plan::keys, the end being exclusive.
  std::uint64_t first_key = 0;
  std::uint64_t end_key = 0;

  std::string marker;  // Where the store's scan stopped, or empty.

  std::uint64_t weight = 0;  // Its bytes or its keys, roughly. Not sealed.
};

std::uint64_t BytesOf(std::span<const store::Region> regions);

// Cuts a full scan of a directory into at most `wanted` pieces, in order.
std::vector<Piece> CutRegions(const Partition& partition, std::span<const store::Region> regions,
                              std::size_t wanted);

struct PieceList {
  std::uint64_t table = 0;  // The id of the table's directory.
  std::uint64_t index = 0;  // That of the index that the plan reads, if any.
  std::vector<Piece> pieces;
  // In a marker, where further pieces come from: a split, or else a walk over the table.
  std::uint64_t taken_from_split = 0;
  Partition last_walked;
};

// Differs between plans whose pieces mean different things. A split is sealed for this purpose.
std::string PurposeOf(const Plan& plan);

// As Seal and Unseal. The indexes of unsealed pieces are at most `keys`.
std::string SealPieces(std::string_view purpose, const PieceList& list);
std::optional<PieceList> UnsealPieces(std::string_view purpose, std::string_view text,
                                      std::size_t keys);
// Their `index`, which is known before their plan is. So a new index does not change that plan.
std::uint64_t IndexOfPieces(std::string_view text);

}  // namespace sheaf::table
