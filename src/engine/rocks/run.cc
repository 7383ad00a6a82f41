#include "engine/rocks/run.h"

#include <lz4.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <ranges>

#include "base/bytes.h"

// A compressed run has the number of its rows' bytes and that of its starts, and then an LZ4 block:
// those bytes, followed by the differences between the starts, which repeat far more than they do.
namespace sheaf::engine::rocks {
namespace {

struct RunSizes {
  std::uint32_t bytes = 0;
  std::uint32_t starts = 0;

  std::size_t of_starts() const { return starts * sizeof(std::uint32_t); }
};

}  // namespace

std::size_t Run::LowerBound(std::string_view bound) const {
  if (bound <= range.begin) return 0;
  const auto rows = std::views::iota(std::uint32_t{0}, static_cast<std::uint32_t>(size()));
  return std::ranges::partition_point(rows, [&](std::size_t row) { return key(row) < bound; }) -
         rows.begin();
}

std::shared_ptr<const Run> Compress(const Run& run) {
  const RunSizes sizes{run.starts.back(), static_cast<std::uint32_t>(run.starts.size())};
  std::vector<std::uint32_t> steps(sizes.starts);
  std::adjacent_difference(run.starts.begin(), run.starts.end(), steps.begin());
  std::string plain;
  plain.reserve(sizes.bytes + sizes.of_starts());
  plain.append(run.bytes).append(reinterpret_cast<const char*>(steps.data()), sizes.of_starts());

  const auto plain_bytes = static_cast<int>(plain.size());
  const int room = LZ4_compressBound(plain_bytes);
  std::string block(sizeof sizes + room, '\0');
  StoreLittle(block.data(), sizes);
  const int used = LZ4_compress_default(plain.data(), &block[sizeof sizes], plain_bytes, room);
  if (used == 0 || used > plain_bytes / 4 * 3) return nullptr;
  return std::make_shared<const Run>(
      Run{run.range, run.as_of, block.substr(0, sizeof sizes + used), {}});
}

std::shared_ptr<const Run> Decompress(const Run& compressed) {
  const auto sizes = LoadLittle<RunSizes>(compressed.bytes.data());
  const std::string_view block = std::string_view(compressed.bytes).substr(sizeof sizes);
  Run run{compressed.range, compressed.as_of, std::string(sizes.bytes + sizes.of_starts(), '\0'),
          std::vector<std::uint32_t>(sizes.starts)};
  const auto room = static_cast<int>(run.bytes.size());
  // Only damaged memory could make this fail.
  if (LZ4_decompress_safe(block.data(), run.bytes.data(), static_cast<int>(block.size()), room) !=
      room) {
    std::abort();
  }
  std::memcpy(run.starts.data(), &run.bytes[sizes.bytes], sizes.of_starts());
  std::partial_sum(run.starts.begin(), run.starts.end(), run.starts.begin());
  run.bytes.resize(sizes.bytes);
  return std::make_shared<const Run>(std::move(run));
}

}  // namespace sheaf::engine::rocks
