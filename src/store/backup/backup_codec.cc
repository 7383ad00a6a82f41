#include "store/backup/backup_codec.h"

#include <zstd.h>

#include <thread>

#include "base/bytes.h"
#include "store/keys/image_keys.h"
#include "store/keys/keys.h"
#include "store/store.h"

namespace sheaf::store {
namespace {

// A compressed backup adds this to its format mark. So a release that cannot read it refuses to
// restore it, and yet checks and saves it.
constexpr std::uint64_t kCompressedMark = 100;
constexpr int kCompressionLevel = 1;
// Compressing a frame holds up a request on the same core for a fifth of a millisecond.
constexpr std::size_t kFrameBytes = 128 * limits::kKiB;
constexpr std::size_t kFramesInFlight = 8;
constexpr std::size_t kFrameRows = 4000;

const std::string& SchemaRowGroup() {
  static const std::string group = Group(Space::kItems, 0);
  return group;
}

Failure NotWrittenBySheaf(std::string_view what) {
  return Invalid("the backup holds {} that Sheaf did not write; take a new one", what);
}

}  // namespace

Result<BackupHeader> BackupHeader::Decode(std::string_view content) {
  ByteReader fields(content);
  std::uint64_t format = fields.Varint();
  BackupHeader header{.is_compressed = format > kCompressedMark};
  if (header.is_compressed) format -= kCompressedMark;
  if (format < engine::kFirstFormat || format > kFormat) {
    return Invalid(
        "the backup has format version {}, and this release reads up to {}; use a newer one",
        format, kFormat);
  }
  header.format = static_cast<int>(format);
  header.stamp = fields.Little<Nanos>();
  if (!fields.rest().empty()) header.settled = fields.Little<Nanos>();
  if (!fields.ok() || !IsStamp(header.stamp) || header.settled < 0 ||
      header.settled > header.stamp) {
    return NotWrittenBySheaf("a time");
  }
  if (fields.rest().empty()) return header;
  header.table_id = fields.Little<std::uint64_t>();
  if (!header.table.Append(fields.rest()) || header.table.view().is_container()) {
    return NotWrittenBySheaf("a table's path");
  }
  return header;
}

std::string SchemaRowKey(std::uint64_t directory) {
  std::string key = SchemaRowGroup();
  AppendBig64(key, directory);
  return key;
}

std::uint64_t DirectoryOfSchemaRow(std::string_view key) {
  const std::string& group = SchemaRowGroup();
  return key.size() == group.size() + sizeof(std::uint64_t) && key.starts_with(group)
             ? LoadBig64(&key[group.size()])
             : 0;
}

BackupEncoder::BackupEncoder() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {}

void BackupEncoder::Start(std::string& out, const BackupHeader& header) {
  std::string content;
  AppendVarint(content, kCompressedMark + header.format);
  AppendLittle(content, header.stamp);
  AppendLittle(content, header.settled);
  if (header.is_of_table()) {
    AppendLittle(content, header.table_id);
    content.append(header.table.view().text());
  }
  frames_.Append(out, FrameKind::kHeader, content);
}

void BackupEncoder::AddRow(std::string& out, std::string_view key, std::string_view value) {
  AppendSized(rows_, key);
  AppendSized(rows_, value);
  if (++row_count_ < kFrameRows && rows_.size() < kFrameBytes) return;
  Flush();
  Collect(out, kFramesInFlight);
}

void BackupEncoder::End(std::string& out) {
  if (row_count_ > 0) Flush();
  Collect(out, 0);
  frames_.Append(out, FrameKind::kEnd, {});
}

void BackupEncoder::BreakOff(std::string& out, std::string_view cause) {
  frames_.Append(out, FrameKind::kFailure, cause);
}

void BackupEncoder::Flush() {
  const auto compress = std::make_shared<std::packaged_task<std::string()>>(
      [context = context_, rows = std::exchange(rows_, {})] {
        // With this much room, compressing cannot fail.
        std::string frame(ZSTD_compressBound(rows.size()), '\0');
        frame.resize(ZSTD_compressCCtx(context.get(), frame.data(), frame.size(), rows.data(),
                                       rows.size(), kCompressionLevel));
        return frame;
      });
  compressed_.push_back(compress->get_future());
  compressor_.Submit([compress](std::size_t) {
    (*compress)();
    std::this_thread::yield();
  });
  rows_.reserve(2 * kFrameBytes);
  row_count_ = 0;
}

void BackupEncoder::Collect(std::string& out, std::size_t frames_left) {
  for (; compressed_.size() > frames_left; compressed_.pop_front()) {
    frames_.Append(out, FrameKind::kRows, compressed_.front().get());
  }
}

BackupDecoder::BackupDecoder() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {}

Result<std::optional<FrameKind>> BackupDecoder::Take(std::string_view& input) {
  rows_.clear();
  SHEAF_ASSIGN(const std::optional<FrameKind> kind, frames_.Take(input));
  if (kind == FrameKind::kHeader) {
    SHEAF_ASSIGN(header_, BackupHeader::Decode(frames_.content()));
  } else if (kind == FrameKind::kRows) {
    SHEAF_TRY(DecodeRows(frames_.content()));
  }
  return kind;
}

Status BackupDecoder::DecodeRows(std::string_view content) {
  if (header_.is_compressed) {
    // An unknown size, and an error, are also past the limit. zstd writes only within `plain_`.
    const std::uint64_t size = ZSTD_getFrameContentSize(content.data(), content.size());
    if (size > kLargestFrameBytes) return NotWrittenBySheaf("a compressed frame");
    plain_.resize(size);
    if (ZSTD_decompressDCtx(context_.get(), plain_.data(), size, content.data(), content.size()) !=
        size) {
      return NotWrittenBySheaf("a compressed frame");
    }
    content = plain_;
  }
  const engine::KeyRange ordinary = OrdinaryRows();
  for (ByteReader fields(content); !fields.finished();) {
    const Row row{fields.Sized(), fields.Sized()};
    if (!fields.ok() || !ordinary.Contains(row.key) || engine::GroupOf(row.key).empty() ||
        row.value.size() > engine::kValueBytes || rows_.size() == kFrameRows) {
      return NotWrittenBySheaf("a row");
    }
    rows_.push_back(row);
  }
  return {};
}

}  // namespace sheaf::store
