#pragma once

#include <mutex>

#include "mount/context.h"

namespace sheaf::mount {

// Reads for one descriptor. While they follow one another it fetches ever larger chunks, one ahead
// of the reader; otherwise it fetches only what is asked. Safe to use from any thread.
class ReadAhead {
 public:
  ReadAhead(Context& context, std::shared_ptr<Node> node)
      : context_(context), node_(std::move(node)) {}

  // Calls `deliver` once if it succeeds, with fewer than `size` bytes only at the file's end.
  Status Read(std::uint64_t offset, std::size_t size,
              absl::FunctionRef<void(std::string_view)> deliver);

 private:
  struct Chunk;

  // Makes `current_` the chunk for `offset`, of which `size` bytes are wanted.
  Status MoveTo(std::uint64_t offset, std::size_t size);

  Context& context_;
  const std::shared_ptr<Node> node_;

  std::mutex mutex_;
  std::uint32_t generation_ = 0;     // The node's, when the chunks were asked for.
  std::uint64_t position_ = 0;       // Where the last read ended.
  std::uint64_t run_ = 0;            // How many bytes up to there were read in sequence.
  std::shared_ptr<Chunk> previous_;  // For a read that another has overtaken.
  std::shared_ptr<Chunk> current_;
  std::shared_ptr<Chunk> next_;
  std::future<Status> next_fetched_;
};

}  // namespace sheaf::mount
