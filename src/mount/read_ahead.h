#pragma once

#include <deque>
#include <mutex>

#include "mount/context.h"

namespace sheaf::mount {

struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

// Reads for one descriptor. While they follow one another it fetches ever further ahead
// of the reader; otherwise it fetches only what is asked. Safe to use from any thread.
class ReadAhead {
 public:
  ReadAhead(Context& context, std::shared_ptr<Node> node)
      : context_(context), node_(std::move(node)) {}
  // The kernel may release the descriptor as soon as the last read has delivered.
  ~ReadAhead() { const std::lock_guard wait_for_read(mutex_); }

  // Calls `deliver` once if it succeeds, with fewer than `size` bytes only at the file's end.
  Status Read(std::uint64_t offset, std::size_t size,
              absl::FunctionRef<void(std::string_view)> deliver);

  // Bytes that the first long run has left behind since the last call. A reader that goes on
  // after that run may come back again, so then there are none.
  ByteRange TakePassed();

 private:
  struct Chunk;
  struct Asked {
    std::shared_ptr<Chunk> chunk;
    std::shared_future<Status> fetched;
  };

  // Drops the chunks that a read at `offset` shows to be of no use, and asks for more.
  void Follow(std::uint64_t offset, std::size_t size);
  // A chunk that has arrived and covers `offset`, of which `size` bytes are wanted.
  Result<std::shared_ptr<Chunk>> ChunkAt(std::uint64_t offset, std::size_t size);

  Context& context_;
  const std::shared_ptr<Node> node_;

  std::mutex mutex_;
  std::uint32_t generation_ = 0;  // The node's, when the chunks were asked for.
  std::uint64_t position_ = 0;    // The furthest end of a read in this run.
  std::uint64_t run_ = 0;         // How many bytes up to there were read in sequence.
  bool long_run_has_ended_ = false;
  std::uint64_t passed_ = 0;  // Where the last range of TakePassed ended.
  std::deque<Asked> chunks_;  // Each starts where the one before ends.
};

}  // namespace sheaf::mount
