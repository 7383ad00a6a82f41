#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/engine.h"
#include "model/item.h"

// The rows of a body that is too long to lie in its item's record. A body is a run of immutable
// extents, and an extent holds its bytes or names the blocks of one upload. The ids of bodies and
// uploads are stamps, so they never repeat, and new blocks lie after old ones.
namespace sheaf::store {

inline constexpr std::size_t kInlineBodyBytes = 4 * limits::kKiB;
inline constexpr std::size_t kBlockBytes = 256 * limits::kKiB;

// The full blocks of one upload, numbered from 0.
struct Blocks {
  std::uint64_t upload = 0;
  std::uint64_t count = 0;

  std::uint64_t bytes() const { return count * kBlockBytes; }
};

// Stores the whole blocks of `bytes` after `blocks`. The first come with the upload's owner row,
// which names the `uploader`.
void PutBlocks(engine::Transaction& transaction, const Blocks& blocks, std::string_view bytes,
               engine::ProcessId uploader);
engine::ProcessId UploaderIn(std::string_view owner_row);

// Extends `body` by `blocks`, which thereby lose their owner row, and then by `last`, which is
// shorter than a block. If the result is inline, it refers to `storage`.
Status ExtendBody(engine::Transaction& transaction, Body& body, const Blocks& blocks,
                  std::string_view last, std::string& storage);

Status ReadBody(engine::Reader& reader, std::uint64_t body, std::uint64_t begin, std::uint64_t end,
                std::string& out);

// Visits the uploads whose blocks belong to the body.
Status ForEachUpload(engine::Reader& reader, std::uint64_t body,
                     absl::FunctionRef<Status(const Blocks&)> visit);

}  // namespace sheaf::store
