#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/engine.h"
#include "model/item.h"

// The rows of a body that is too long to lie in its item's record. A body is a run of extents
// with no gap. An extent holds its bytes, stands for zeros, or names blocks of one upload. Blocks
// never change, and each belongs to one extent or to one entry of the garbage queue. The ids of
// bodies and uploads are stamps, so they never repeat, and new blocks lie after old ones.
//
// In the functions that change a body, `blocks` lose their owner row, `last` is shorter than a
// block, and a result that is inline refers to `storage`.
namespace sheaf::store {

inline constexpr std::size_t kInlineBodyBytes = 4 * limits::kKiB;
inline constexpr std::size_t kBlockBytes = 256 * limits::kKiB;

// Consecutive full blocks of one upload, which numbers them from 0.
struct Blocks {
  std::uint64_t upload = 0;
  std::uint64_t count = 0;
  std::uint64_t first = 0;

  std::uint64_t bytes() const { return count * kBlockBytes; }
};

engine::KeyRange RowsOf(const Blocks& blocks);

// Stores the whole blocks of `bytes` after `blocks`. The first come with the upload's owner row,
// which names the `uploader`.
void PutBlocks(engine::Transaction& transaction, const Blocks& blocks, std::string_view bytes,
               engine::ProcessId uploader);
engine::ProcessId UploaderIn(std::string_view owner_row);

// Writes `blocks` and then `last` at `offset`, with zeros before them if that is past the end.
// Of the bytes that stay, it rewrites at most a block on either side.
Status WriteBody(engine::Transaction& transaction, Body& body, std::uint64_t offset,
                 const Blocks& blocks, std::string_view last, std::string& storage);

// Cuts the body to `size`, or pads it with zeros. A cut of very many extents stops early, so that
// the transaction stays small: repeat it in another until `body.size` is right.
Status ResizeBody(engine::Transaction& transaction, Body& body, std::uint64_t size,
                  std::string& storage);

Status ReadBody(engine::Reader& reader, std::uint64_t body, std::uint64_t begin, std::uint64_t end,
                std::string& out);

// Replaces `out` with up to `most` consecutive bytes, from the first at or after `begin` that is
// stored and no mere zero of a gap. Returns where they start, or the body's size if none is left.
Result<std::uint64_t> ReadStoredBytes(engine::Reader& reader, const Body& body, std::uint64_t begin,
                                      std::size_t most, std::string& out);

// What one row of a body holds: its bytes, the blocks that have them, or neither for zeros.
struct StoredExtent {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string_view bytes;
  Blocks blocks;
};
// kStorage unless a write could have made the row.
Result<StoredExtent> DecodeExtent(std::string_view key, std::string_view row);

// Checks that the body's extents cover just its size, and returns the blocks that they name.
Result<std::vector<Blocks>> CheckExtents(engine::Reader& reader, const Body& body);
// Checks that each is there, and whole.
Status CheckBlocks(engine::Reader& reader, const Blocks& blocks);

struct BodySpace {
  std::vector<Blocks> blocks;
  std::uint64_t extent_bytes = 0;  // 0 if the extents are gone.
};
Result<BodySpace> SpaceOfBody(engine::Reader& reader, std::uint64_t body);

}  // namespace sheaf::store
