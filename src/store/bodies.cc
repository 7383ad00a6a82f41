#include "store/bodies.h"

#include "base/bytes.h"
#include "store/keys.h"

namespace sheaf::store {
namespace {

// The first byte of an extent's row.
constexpr char kHoldsBytes = 'i';
constexpr char kNamesBlocks = 'u';

std::string NumberedKey(Space space, std::uint64_t id, std::uint64_t number) {
  std::string key = Group(space, id);
  AppendBig64(key, number);
  return key;
}

// An extent is keyed by the offset of its end, so a forward seek finds the one that holds a byte.
engine::KeyRange ExtentsAfter(std::uint64_t body, std::uint64_t offset) {
  return {NumberedKey(Space::kExtents, body, offset + 1),
          NumberedKey(Space::kExtents, body, UINT64_MAX)};
}

void AddBytes(engine::Transaction& transaction, Body& body, std::string_view bytes) {
  if (bytes.empty()) return;
  body.size += bytes.size();
  transaction.Put(NumberedKey(Space::kExtents, body.id, body.size),
                  std::string(1, kHoldsBytes).append(bytes));
}

void AddBlocks(engine::Transaction& transaction, Body& body, const Blocks& blocks) {
  if (blocks.count == 0) return;
  body.size += blocks.bytes();
  std::string row(1, kNamesBlocks);
  AppendLittle(row, blocks.upload);
  AppendVarint(row, blocks.count);
  transaction.Put(NumberedKey(Space::kExtents, body.id, body.size), row);
  transaction.Delete(UploadKey(blocks.upload));
}

Blocks BlocksOf(std::string_view row) {
  ByteReader reader(row.substr(1));
  return {.upload = reader.Little<std::uint64_t>(), .count = reader.Varint()};
}

// Offsets count from the upload's start.
Status ReadBlocks(engine::Reader& reader, std::uint64_t upload, std::uint64_t begin,
                  std::uint64_t end, std::string& out) {
  std::string block;
  while (begin < end) {
    SHEAF_ASSIGN(const bool found,
                 reader.Get(NumberedKey(Space::kBlocks, upload, begin / kBlockBytes), block));
    if (!found || block.size() != kBlockBytes) {
      return Fail(Code::kStorage, "a block of a file is missing");
    }
    const std::size_t size = std::min(end - begin, kBlockBytes - begin % kBlockBytes);
    out.append(block, begin % kBlockBytes, size);
    begin += size;
  }
  return {};
}

}  // namespace

engine::ProcessId UploaderIn(std::string_view owner_row) {
  return ByteReader(owner_row).Little<engine::ProcessId>();
}

void PutBlocks(engine::Transaction& transaction, const Blocks& blocks, std::string_view bytes,
               engine::ProcessId uploader) {
  if (blocks.count == 0) {
    std::string row;
    AppendLittle(row, uploader);
    transaction.Put(UploadKey(blocks.upload), row);
  }
  for (std::size_t i = 0; i < bytes.size() / kBlockBytes; ++i) {
    transaction.Put(NumberedKey(Space::kBlocks, blocks.upload, blocks.count + i),
                    bytes.substr(i * kBlockBytes, kBlockBytes));
  }
}

Status ExtendBody(engine::Transaction& transaction, Body& body, const Blocks& blocks,
                  std::string_view last, std::string& storage) {
  if (body.id == 0) {
    if (body.size + blocks.bytes() + last.size() <= kInlineBodyBytes) {
      body.inline_bytes = storage.assign(body.inline_bytes).append(last);
      body.size = storage.size();
      return {};
    }
    SHEAF_ASSIGN(body.id, transaction.Stamp());
    body.size = 0;
    AddBytes(transaction, body, std::exchange(body.inline_bytes, {}));
  }
  AddBlocks(transaction, body, blocks);
  AddBytes(transaction, body, last);
  return {};
}

Status ReadBody(engine::Reader& reader, std::uint64_t body, std::uint64_t begin, std::uint64_t end,
                std::string& out) {
  if (begin >= end) return {};
  SHEAF_TRY(reader.ForEach(
      ExtentsAfter(body, begin), [&](std::string_view key, std::string_view row) -> Result<bool> {
        const bool holds_bytes = row.starts_with(kHoldsBytes);
        if (!holds_bytes && !row.starts_with(kNamesBlocks)) return false;
        const Blocks blocks = holds_bytes ? Blocks() : BlocksOf(row);
        const std::uint64_t extent_end = LoadBig64(key.data() + key.size() - 8);
        const std::uint64_t start = extent_end - (holds_bytes ? row.size() - 1 : blocks.bytes());
        if (start > begin) return false;
        const std::uint64_t stop = std::min(end, extent_end);
        if (holds_bytes) {
          out.append(row.substr(1 + begin - start, stop - begin));
        } else {
          SHEAF_TRY(ReadBlocks(reader, blocks.upload, begin - start, stop - start, out));
        }
        begin = stop;
        return begin < end;
      }));
  if (begin < end) return Fail(Code::kStorage, "a file's bytes from {} are missing", begin);
  return {};
}

Status ForEachUpload(engine::Reader& reader, std::uint64_t body,
                     absl::FunctionRef<Status(const Blocks&)> visit) {
  return reader.ForEach(ExtentsAfter(body, 0),
                        [&](std::string_view, std::string_view row) -> Result<bool> {
                          if (row.starts_with(kNamesBlocks)) SHEAF_TRY(visit(BlocksOf(row)));
                          return true;
                        });
}

}  // namespace sheaf::store
