#include "table/plan/pieces.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"

namespace sheaf::table {
namespace {

constexpr std::size_t kMostEvenParts = 64;  // See store::EvenBoundaries.

void AppendPartition(std::string& out, const Partition& partition) {
  AppendSized(out, partition.path);
  AppendVarint(out, partition.ids.size());
  for (const std::uint64_t id : partition.ids) AppendVarint(out, id);
}

Partition ReadPartition(ByteReader& reader) {
  Partition partition{std::string(reader.Sized())};
  for (std::uint64_t left = reader.Varint(); left > 0 && reader.ok(); --left) {
    partition.ids.push_back(reader.Varint());
  }
  return partition;
}

}  // namespace

std::uint64_t BytesOf(std::span<const store::Region> regions) {
  std::uint64_t bytes = 0;
  for (const store::Region& region : regions) bytes += region.bytes;
  return bytes;
}

std::vector<Piece> CutRegions(const Partition& partition, std::span<const store::Region> regions,
                              std::size_t wanted) {
  std::vector<Piece> pieces;
  const auto add = [&](const std::string& start, const std::string& end, std::uint64_t bytes) {
    pieces.push_back({partition, start, end});
    pieces.back().weight = bytes;
  };
  if (const std::size_t parts = std::min(wanted, kMostEvenParts); regions.size() < parts) {
    const std::vector<std::string> boundaries = store::EvenBoundaries(parts);
    for (std::size_t i = 0; i < parts; ++i) {
      add(boundaries[i], boundaries[i + 1], BytesOf(regions) / parts);
    }
    return pieces;
  }
  const std::size_t parts = std::clamp<std::size_t>(wanted, 1, regions.size());
  for (std::size_t i = 0; i < parts; ++i) {
    const std::size_t first = i * regions.size() / parts;
    const auto run = regions.subspan(first, (i + 1) * regions.size() / parts - first);
    add(run.front().start, run.back().end, BytesOf(run));
  }
  return pieces;
}

std::string PurposeOf(const Plan& plan) {
  std::uint64_t hash = Hash(plan.sort_end, Hash(plan.sort_start));
  for (const std::string& key : plan.keys) hash = Hash(key, hash);
  if (plan.seek) {
    hash = Hash(plan.seek->index->name, hash + plan.index_id());
    for (const auto& parts : plan.seek->parts) {
      for (const std::string& part : parts) hash = Hash(part, hash);
    }
  }
  return fmt::format("pieces {} {} {}", NameOf(plan.access), hash, plan.spec.table.text());
}

std::string SealPieces(std::string_view purpose, const PieceList& list) {
  std::string bytes;
  AppendVarint(bytes, list.table);
  AppendVarint(bytes, list.taken_from_split);
  AppendPartition(bytes, list.last_walked);
  for (const Piece& piece : list.pieces) {
    AppendPartition(bytes, piece.partition);
    AppendSized(bytes, piece.region_start);
    AppendSized(bytes, piece.region_end);
    AppendVarint(bytes, piece.first_key);
    AppendVarint(bytes, piece.end_key);
    AppendSized(bytes, piece.marker);
  }
  return list.index == 0 ? Seal(purpose, bytes)
                         : fmt::format("{}.{}", list.index, Seal(purpose, bytes));
}

std::uint64_t IndexOfPieces(std::string_view text) {
  const std::size_t period = text.find('.');
  return period == std::string_view::npos ? 0 : ParseInt(text.substr(0, period)).value_or(0);
}

std::optional<PieceList> UnsealPieces(std::string_view purpose, std::string_view text,
                                      std::size_t keys) {
  const std::optional<std::string> bytes = Unseal(purpose, text.substr(text.find('.') + 1));
  if (!bytes) return std::nullopt;
  ByteReader reader(*bytes);
  PieceList list{reader.Varint(), IndexOfPieces(text)};
  list.taken_from_split = reader.Varint();
  list.last_walked = ReadPartition(reader);
  while (!reader.rest().empty()) {
    Piece& piece = list.pieces.emplace_back();
    piece.partition = ReadPartition(reader);
    piece.region_start = reader.Sized();
    piece.region_end = reader.Sized();
    piece.first_key = reader.Varint();
    piece.end_key = reader.Varint();
    piece.marker = reader.Sized();
    if (piece.end_key > keys) return std::nullopt;
  }
  if (!reader.finished()) return std::nullopt;
  return list;
}

}  // namespace sheaf::table
