#include "store/files/bodies.h"

#include "base/bytes.h"
#include "store/jobs/garbage.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

// Shorter runs of bytes or zeros join a neighbour, so that a body has about as many extents as
// pages at worst, however it was written.
constexpr std::uint64_t kPageBytes = 4 * limits::kKiB;
// Bytes that were written over lie in pieces of this size, which the next write there rewrites.
constexpr std::size_t kPatchBytes = 32 * limits::kKiB;
constexpr std::size_t kExtentsPerCut = 4096;

std::string NumberedKey(Space space, std::uint64_t id, std::uint64_t number) {
  std::string key = Group(space, id);
  AppendBig64(key, number);
  return key;
}

// An extent is keyed by the offset of its end, so a forward seek finds the one that holds a byte.
std::string ExtentKey(std::uint64_t body, std::uint64_t end) {
  return NumberedKey(Space::kExtents, body, end);
}

engine::KeyRange ExtentsAfter(std::uint64_t body, std::uint64_t offset) {
  return {ExtentKey(body, offset + 1), ExtentKey(body, UINT64_MAX)};
}

std::uint64_t EndOf(std::string_view key) { return LoadBig64(key.data() + key.size() - 8); }

// Offsets count from the body's start.
struct Extent {
  // The first byte of its row.
  enum class Kind : char { kBytes = 'i', kBlocks = 'u', kZeros = 'z' };

  Kind kind = Kind::kBytes;
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string_view bytes;
  Blocks blocks;

  static Result<Extent> Parse(std::string_view key, std::string_view row) {
    ByteReader reader(row);
    Extent extent{.kind = reader.Little<Kind>(), .end = EndOf(key)};
    if (extent.kind == Kind::kBytes) {
      extent.bytes = reader.rest();
      extent.begin = extent.end - extent.bytes.size();
    } else if (extent.kind == Kind::kBlocks) {
      extent.blocks = {reader.Little<std::uint64_t>(), reader.Varint(), reader.Varint()};
      extent.begin = extent.end - extent.blocks.bytes();
    } else if (extent.kind == Kind::kZeros) {
      extent.begin = extent.end - reader.Varint();
    } else {
      return Fail(Code::kStorage, "an extent of a file is of an unknown kind");
    }
    return extent;
  }

  void Store(engine::Transaction& transaction, std::uint64_t body) const {
    if (begin == end) return;
    std::string row(1, static_cast<char>(kind));
    if (kind == Kind::kBytes) row.append(bytes);
    if (kind == Kind::kZeros) AppendVarint(row, end - begin);
    if (kind == Kind::kBlocks) {
      AppendLittle(row, blocks.upload);
      AppendVarint(row, blocks.count);
      if (blocks.first != 0) AppendVarint(row, blocks.first);
    }
    transaction.Put(ExtentKey(body, end), row);
  }

  // The least part that covers the range and that the extent can give up.
  Extent Around(std::uint64_t from, std::uint64_t to) const {
    if (kind == Kind::kBytes) return *this;
    const std::uint64_t grain = kind == Kind::kBlocks ? kBlockBytes : kPageBytes;
    return Part(from - (from - begin) % grain,
                std::min(end, begin + (to - begin + grain - 1) / grain * grain));
  }

  // Its bounds are those of the extent, or of a result of `Around`.
  Extent Part(std::uint64_t from, std::uint64_t to) const {
    return {.kind = kind,
            .begin = from,
            .end = to,
            .blocks = {blocks.upload, (to - from) / kBlockBytes,
                       blocks.first + (from - begin) / kBlockBytes}};
  }

  Status Read(engine::Reader& reader, std::uint64_t from, std::uint64_t to,
              std::string& out) const {
    if (kind == Kind::kBytes) out.append(bytes.substr(from - begin, to - from));
    if (kind == Kind::kZeros) out.append(to - from, '\0');
    if (kind != Kind::kBlocks) return {};
    std::string block;
    while (from < to) {
      const std::uint64_t number = blocks.first + (from - begin) / kBlockBytes;
      SHEAF_ASSIGN(const bool found,
                   reader.Get(NumberedKey(Space::kBlocks, blocks.upload, number), block));
      if (!found || block.size() != kBlockBytes) {
        return Fail(Code::kStorage, "a block of a file is missing");
      }
      const std::size_t skipped = (from - begin) % kBlockBytes;
      const std::size_t size = std::min(to - from, kBlockBytes - skipped);
      out.append(block, skipped, size);
      from += size;
    }
    return {};
  }
};

// Visits the extents that overlap the range, which lies within the body, each with its share.
Status ForEachExtent(
    engine::Reader& reader, std::uint64_t body, std::uint64_t begin, std::uint64_t end,
    absl::FunctionRef<Status(const Extent&, std::uint64_t from, std::uint64_t to)> visit) {
  if (begin >= end) return {};
  SHEAF_TRY(reader.ForEach(ExtentsAfter(body, begin),
                           [&](std::string_view key, std::string_view row) -> Result<bool> {
                             SHEAF_ASSIGN(const Extent extent, Extent::Parse(key, row));
                             if (extent.begin > begin) return false;
                             const std::uint64_t stop = std::min(end, extent.end);
                             SHEAF_TRY(visit(extent, begin, stop));
                             begin = stop;
                             return begin < end;
                           }));
  if (begin < end) return Fail(Code::kStorage, "a file's bytes from {} are missing", begin);
  return {};
}

// The bytes on either side of a range that had to be unlinked with it, and must be stored again.
struct Edges {
  std::string before;
  std::string after;
};

Result<Edges> Unlink(engine::Transaction& transaction, std::uint64_t body, std::uint64_t begin,
                     std::uint64_t end) {
  Edges edges;
  std::vector<std::pair<Extent, Extent>> cuts;
  SHEAF_TRY(
      ForEachExtent(transaction, body, begin, end,
                    [&](const Extent& extent, std::uint64_t from, std::uint64_t to) -> Status {
                      const Extent gone = extent.Around(from, to);
                      cuts.emplace_back(extent, gone);
                      SHEAF_TRY(extent.Read(transaction, gone.begin, from, edges.before));
                      return extent.Read(transaction, to, gone.end, edges.after);
                    }));
  for (const auto& [extent, gone] : cuts) {
    transaction.Delete(ExtentKey(body, extent.end));
    extent.Part(extent.begin, gone.begin).Store(transaction, body);
    extent.Part(gone.end, extent.end).Store(transaction, body);
    if (gone.kind != Extent::Kind::kBlocks) continue;
    SHEAF_TRY(AddGarbage(transaction, {Garbage::Kind::kBlocks, gone.blocks.upload,
                                       gone.blocks.count, gone.blocks.first}));
  }
  return edges;
}

// Unlinks and returns the body's last bytes, if they are an extent shorter than a page.
Result<std::string> UnlinkShortEnd(engine::Transaction& transaction, const Body& body) {
  if (body.size == 0) return std::string();
  const std::string key = ExtentKey(body.id, body.size);
  std::string row;
  SHEAF_TRY(transaction.Get(key, row));
  SHEAF_ASSIGN(const Extent last, Extent::Parse(key, row));
  if (last.kind != Extent::Kind::kBytes || last.bytes.size() >= kPageBytes) return std::string();
  transaction.Delete(key);
  return std::string(last.bytes);
}

// Stores `bytes` in equal extents of at most `most`.
void StoreBytes(engine::Transaction& transaction, std::uint64_t body, std::uint64_t offset,
                std::string_view bytes, std::size_t most) {
  for (std::size_t pieces = (bytes.size() + most - 1) / most; pieces > 0; --pieces) {
    const std::size_t size = bytes.size() / pieces;
    Extent{.begin = offset, .end = offset + size, .bytes = bytes.substr(0, size)}.Store(transaction,
                                                                                        body);
    bytes.remove_prefix(size);
    offset += size;
  }
}

Status MoveOutOfLine(engine::Transaction& transaction, Body& body) {
  if (body.id != 0) return {};
  SHEAF_ASSIGN(body.id, transaction.Stamp());
  StoreBytes(transaction, body.id, 0, std::exchange(body.inline_bytes, {}), kInlineBodyBytes);
  return {};
}

// For a body in extents that is shorter than `size`.
Status Pad(engine::Transaction& transaction, Body& body, std::uint64_t size, std::string& storage) {
  if (size - body.size < kPageBytes) {
    return WriteBody(transaction, body, body.size, {}, std::string(size - body.size, '\0'),
                     storage);
  }
  Extent{.kind = Extent::Kind::kZeros, .begin = body.size, .end = size}.Store(transaction, body.id);
  body.size = size;
  return {};
}

// How far towards `size` one transaction cuts the body.
Result<std::uint64_t> NextCut(engine::Reader& reader, std::uint64_t body, std::uint64_t size) {
  const auto cursor = reader.Scan(ExtentsAfter(body, size), engine::Direction::kReverse);
  for (std::size_t count = 0; cursor->valid(); cursor->Next()) {
    if (count++ == kExtentsPerCut) return EndOf(cursor->key());
  }
  SHEAF_TRY(cursor->status());
  return size;
}

}  // namespace

engine::KeyRange RowsOf(const Blocks& blocks) {
  return {NumberedKey(Space::kBlocks, blocks.upload, blocks.first),
          NumberedKey(Space::kBlocks, blocks.upload, blocks.first + blocks.count)};
}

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

Status WriteBody(engine::Transaction& transaction, Body& body, std::uint64_t offset,
                 const Blocks& blocks, std::string_view last, std::string& storage) {
  const std::uint64_t end = offset + blocks.bytes() + last.size();
  if (end == offset) return {};
  if (body.id == 0 && end <= kInlineBodyBytes) {
    body.size = std::max(body.size, end);
    storage.assign(body.inline_bytes).resize(body.size);
    body.inline_bytes = storage.replace(offset, last.size(), last);
    return {};
  }
  SHEAF_TRY(MoveOutOfLine(transaction, body));
  if (offset > body.size) SHEAF_TRY(Pad(transaction, body, offset, storage));

  const bool appends = offset == body.size;
  SHEAF_ASSIGN(Edges edges, Unlink(transaction, body.id, offset, std::min(end, body.size)));
  if (appends && blocks.count == 0) {
    SHEAF_ASSIGN(edges.before, UnlinkShortEnd(transaction, body));
  }
  const std::size_t most = appends ? kBlockBytes : kPatchBytes;
  std::string run = std::move(edges.before);
  std::uint64_t run_begin = offset - run.size();
  if (blocks.count > 0) {
    StoreBytes(transaction, body.id, run_begin, std::exchange(run, {}), most);
    run_begin = offset + blocks.bytes();
    Extent{.kind = Extent::Kind::kBlocks, .begin = offset, .end = run_begin, .blocks = blocks}
        .Store(transaction, body.id);
    transaction.Delete(UploadKey(blocks.upload));
  }
  StoreBytes(transaction, body.id, run_begin, run.append(last).append(edges.after), most);
  body.size = std::max(body.size, end);
  return {};
}

Status ResizeBody(engine::Transaction& transaction, Body& body, std::uint64_t size,
                  std::string& storage) {
  if (size == body.size) return {};
  if (size <= kInlineBodyBytes) {
    storage.assign(body.inline_bytes);
    if (body.id != 0) SHEAF_TRY(ReadBody(transaction, body.id, 0, size, storage));
    storage.resize(size);
    body = {.inode = body.inode, .size = size, .inline_bytes = storage};
    return {};
  }
  SHEAF_TRY(MoveOutOfLine(transaction, body));
  if (size > body.size) return Pad(transaction, body, size, storage);
  SHEAF_ASSIGN(size, NextCut(transaction, body.id, size));
  SHEAF_ASSIGN(const Edges edges, Unlink(transaction, body.id, size, body.size));
  StoreBytes(transaction, body.id, size - edges.before.size(), edges.before, kBlockBytes);
  body.size = size;
  return {};
}

Status ReadBody(engine::Reader& reader, std::uint64_t body, std::uint64_t begin, std::uint64_t end,
                std::string& out) {
  return ForEachExtent(reader, body, begin, end,
                       [&](const Extent& extent, std::uint64_t from, std::uint64_t to) {
                         return extent.Read(reader, from, to, out);
                       });
}

Result<std::uint64_t> ReadStoredBytes(engine::Reader& reader, const Body& body, std::uint64_t begin,
                                      std::size_t most, std::string& out) {
  out.clear();
  SHEAF_TRY(reader.ForEach(ExtentsAfter(body.id, begin),
                           [&](std::string_view key, std::string_view row) -> Result<bool> {
                             SHEAF_ASSIGN(const Extent extent, Extent::Parse(key, row));
                             const std::uint64_t from = begin + out.size();
                             if (extent.begin > from) return false;
                             if (extent.kind == Extent::Kind::kZeros) {
                               if (out.empty()) begin = extent.end;
                               return out.empty();
                             }
                             const std::uint64_t to = std::min(extent.end, begin + most);
                             SHEAF_TRY(extent.Read(reader, from, to, out));
                             return out.size() < most;
                           }));
  if (!out.empty() || begin == body.size) return begin;
  return Fail(Code::kStorage, "a file's bytes from {} are missing", begin);
}

Result<StoredExtent> DecodeExtent(std::string_view key, std::string_view row) {
  constexpr std::uint64_t kMostBlocks = limits::kFileBytes / kBlockBytes;
  SHEAF_ASSIGN(const Extent extent, Extent::Parse(key, row));
  if (key != ExtentKey(IdOf(key), extent.end) || extent.begin >= extent.end ||
      extent.blocks.count > kMostBlocks || extent.blocks.first > kMostBlocks) {
    return Fail(Code::kStorage, "an extent of a file is malformed");
  }
  return StoredExtent{extent.begin, extent.end, extent.bytes, extent.blocks};
}

Result<std::vector<Blocks>> CheckExtents(engine::Reader& reader, const Body& body) {
  std::vector<Blocks> used;
  std::uint64_t covered = 0;
  bool fits = true;
  SHEAF_TRY(reader.ForEach(ExtentsAfter(body.id, 0),
                           [&](std::string_view key, std::string_view row) -> Result<bool> {
                             SHEAF_ASSIGN(const Extent extent, Extent::Parse(key, row));
                             fits = extent.begin == covered && extent.end <= body.size;
                             if (fits) covered = extent.end;
                             if (extent.blocks.count > 0) used.push_back(extent.blocks);
                             return fits;
                           }));
  if (fits && covered == body.size) return used;
  return Fail(Code::kStorage, "its extents are missing or wrong from byte {} of {}", covered,
              body.size);
}

Status CheckBlocks(engine::Reader& reader, const Blocks& blocks) {
  std::uint64_t whole = 0;
  SHEAF_TRY(reader.ForEach(RowsOf(blocks), [&](std::string_view, std::string_view row) {
    whole += row.size() == kBlockBytes;
    return Result<bool>(true);
  }));
  if (whole == blocks.count) return {};
  return Fail(Code::kStorage, "a block of its body is missing or cut short");
}

Result<BodySpace> SpaceOfBody(engine::Reader& reader, std::uint64_t body) {
  BodySpace space;
  SHEAF_TRY(reader.ForEach(ExtentsAfter(body, 0),
                           [&](std::string_view key, std::string_view row) -> Result<bool> {
                             SHEAF_ASSIGN(const Extent extent, Extent::Parse(key, row));
                             if (extent.blocks.count > 0) space.blocks.push_back(extent.blocks);
                             space.extent_bytes += key.size() + row.size();
                             return true;
                           }));
  return space;
}

}  // namespace sheaf::store
