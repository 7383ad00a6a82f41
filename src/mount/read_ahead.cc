#include "mount/read_ahead.h"

#include <algorithm>
#include <bit>

namespace sheaf::mount {
namespace {

// A shorter run may be a header or a footer, after which the reader jumps.
constexpr std::size_t kShortestRun = 128 * limits::kKiB;
// The kernel sends a few reads at once, and threads take them up in any order.
constexpr std::size_t kReorderWindow = 2 * limits::kMiB;
// One of those threads may wait for its turn while many later reads pass it.
constexpr std::size_t kLateReadWindow = 8 * kReorderWindow;
constexpr std::size_t kLargestChunk = 2 * limits::kMiB;
constexpr std::size_t kFurthestAhead = 4 * kLargestChunk;
// This much of a file stays in the kernel's cache however it is read.
constexpr std::size_t kLongRun = 64 * limits::kMiB;

}  // namespace

struct ReadAhead::Chunk {
  Chunk(Budget& budget, std::uint64_t offset, std::size_t size)
      : begin(offset),
        end(offset + size),
        buffer(std::make_unique_for_overwrite<char[]>(size)),
        share(budget) {
    share.Add(size);
  }

  bool Covers(std::uint64_t offset) const { return begin <= offset && offset < end; }
  bool ends_file() const { return bytes.size() < end - begin; }

  Status Fetch(Context& context, const Node& node) {
    SHEAF_ASSIGN(const std::size_t size, context.Read(node, begin, {buffer.get(), end - begin}));
    bytes = {buffer.get(), size};
    return {};
  }

  const std::uint64_t begin;
  const std::uint64_t end;
  const std::unique_ptr<char[]> buffer;
  std::string_view bytes;
  Budget::Share share;
};

Status ReadAhead::Read(std::uint64_t offset, std::size_t size,
                       absl::FunctionRef<void(std::string_view)> deliver) {
  const std::lock_guard lock(mutex_);
  Follow(offset, size);
  std::string joined;
  while (true) {
    const std::size_t wanted = size - joined.size();
    SHEAF_ASSIGN(const std::shared_ptr<Chunk> chunk, ChunkAt(offset, wanted));
    const std::string_view piece =
        chunk->bytes.substr(std::min(offset - chunk->begin, chunk->bytes.size()), wanted);
    if (piece.size() == wanted || chunk->ends_file()) {
      deliver(joined.empty() ? piece : joined.append(piece));
      if (piece.size() < wanted) chunks_.clear();
      return {};
    }
    joined.append(piece);
    offset += piece.size();
  }
}

ByteRange ReadAhead::TakePassed() {
  const std::lock_guard lock(mutex_);
  const std::uint64_t begin = std::max(passed_, kLongRun);
  if (long_run_has_ended_ || run_ < kLongRun || position_ < begin + kLargestChunk + kLateReadWindow)
    return {};
  passed_ = begin + kLargestChunk;
  return {begin, kLargestChunk};
}

void ReadAhead::Follow(std::uint64_t offset, std::size_t size) {
  const std::uint32_t generation = node_->generation;
  const std::uint64_t jump = std::max(offset, position_) - std::min(offset, position_);
  const std::uint64_t tolerance =
      std::min(run_, offset < position_ ? kLateReadWindow : kReorderWindow);
  if (std::exchange(generation_, generation) != generation ||
      jump > (run_ < kShortestRun ? 0 : tolerance)) {
    chunks_.clear();
    long_run_has_ended_ |= run_ > kLongRun;
    run_ = 0;
    position_ = offset;
  }
  position_ = std::max(position_, offset + size);
  run_ += size;
  while (!chunks_.empty() && chunks_.front().chunk->end + kReorderWindow <= offset)
    chunks_.pop_front();
  if (run_ < kShortestRun) return;

  const std::uint64_t prefetch_end =
      std::min(position_ + std::min(2 * run_, kFurthestAhead), context_.tree.StatusOf(*node_).size);
  // Chunks end at multiples of their size, as the server's blocks mostly do.
  const std::size_t chunk_bytes = std::bit_floor(std::min(2 * run_, kLargestChunk));
  std::uint64_t begin = chunks_.empty() ? position_ : chunks_.back().chunk->end;
  while (begin < prefetch_end && context_.read.Allows(chunk_bytes)) {
    auto chunk = std::make_shared<Chunk>(context_.read, begin, chunk_bytes - begin % chunk_bytes);
    begin = chunk->end;
    chunks_.push_back({chunk, context_.InBackground([&context = context_, node = node_, chunk] {
                         return chunk->Fetch(context, *node);
                       })});
  }
}

Result<std::shared_ptr<ReadAhead::Chunk>> ReadAhead::ChunkAt(std::uint64_t offset,
                                                             std::size_t size) {
  const auto asked =
      std::ranges::find_if(chunks_, [&](const Asked& one) { return one.chunk->Covers(offset); });
  if (asked != chunks_.end()) {
    if (asked->fetched.get()) return asked->chunk;
    chunks_.clear();  // What failed ahead of time may work now.
  }
  auto chunk = std::make_shared<Chunk>(context_.read, offset, size);
  SHEAF_TRY(chunk->Fetch(context_, *node_));
  return chunk;
}

}  // namespace sheaf::mount
