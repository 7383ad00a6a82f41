#include "mount/read_ahead.h"

#include <algorithm>
#include <bit>

namespace sheaf::mount {
namespace {

// A shorter run may be a header or a footer, after which the reader jumps.
constexpr std::size_t kShortestRun = 128 * limits::kKiB;
// The kernel sends a few reads at once, and threads take them up in any order.
constexpr std::size_t kDisorder = 512 * limits::kKiB;
constexpr std::size_t kLargestChunk = 4 * limits::kMiB;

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
  const std::uint32_t generation = node_->generation;
  if (std::exchange(generation_, generation) != generation) {
    previous_ = current_ = next_ = nullptr;
    run_ = 0;
  }
  const std::uint64_t jump = std::max(offset, position_) - std::min(offset, position_);
  if (jump > (run_ < kShortestRun ? 0 : kDisorder)) run_ = 0;
  if (previous_ && offset > previous_->end + kDisorder) previous_.reset();
  position_ = offset;

  std::string joined;
  while (true) {
    const std::size_t wanted = size - joined.size();
    std::shared_ptr<Chunk> chunk = previous_ && previous_->Covers(position_) ? previous_ : current_;
    if (!chunk || !chunk->Covers(position_)) {
      SHEAF_TRY(MoveTo(position_, wanted));
      chunk = current_;
    }
    const std::string_view piece =
        chunk->bytes.substr(std::min(position_ - chunk->begin, chunk->bytes.size()), wanted);
    position_ += piece.size();
    run_ += piece.size();
    const bool is_used_up = position_ >= chunk->begin + chunk->bytes.size();
    if (is_used_up && chunk == current_ && !next_) previous_ = current_ = nullptr;
    if (piece.size() == wanted || chunk->ends_file()) {
      deliver(joined.empty() ? piece : joined.append(piece));
      return {};
    }
    joined.append(piece);
  }
}

Status ReadAhead::MoveTo(std::uint64_t offset, std::size_t size) {
  previous_ = std::move(current_);
  std::shared_ptr<Chunk> chunk = std::move(next_);
  // What failed ahead of time may work now.
  if (!chunk || !chunk->Covers(offset) || !next_fetched_.get()) {
    chunk = std::make_shared<Chunk>(context_.read, offset, size);
    SHEAF_TRY(chunk->Fetch(context_, *node_));
  }
  current_ = std::move(chunk);
  if (run_ + size < kShortestRun || current_->ends_file()) return {};

  // Chunks end at multiples of their size, as the server's blocks mostly do.
  const std::size_t grain = std::bit_floor(std::min(2 * (run_ + size), kLargestChunk));
  const std::size_t ahead = grain - current_->end % grain;
  if (!context_.read.Allows(ahead)) return {};
  next_ = std::make_shared<Chunk>(context_.read, current_->end, ahead);
  next_fetched_ = context_.InBackground(
      [&context = context_, node = node_, chunk = next_] { return chunk->Fetch(context, *node); });
  return {};
}

}  // namespace sheaf::mount
