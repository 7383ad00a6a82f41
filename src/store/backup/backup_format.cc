#include "store/backup/backup_format.h"

#include "base/bytes.h"
#include "base/hash.h"
#include "base/limits.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kFirstLine = "sheaf backup 1\n";
constexpr std::size_t kPreambleBytes = 12;
constexpr std::size_t kLargestFrameBytes = 4 * limits::kMiB;

}  // namespace

void FrameWriter::Append(std::string& out, FrameKind kind, std::string_view content) {
  if (kind == FrameKind::kHeader) out.append(kFirstLine);
  const std::string frame = std::string(1, static_cast<char>(kind)).append(content);
  checksum_ = Hash(frame, checksum_);
  AppendLittle(out, static_cast<std::uint32_t>(frame.size()));
  AppendLittle(out, checksum_);
  out.append(frame);
}

Result<FrameKind> FrameParser::Next() {
  const bool is_first = offset_ == 0;
  if (is_first) {
    SHEAF_TRY(Read(kFirstLine.size()));
    if (frame_ != kFirstLine) {
      return Invalid(
          "it is not a backup that this release reads; give a file that `sheaf backup` wrote, "
          "uncompressed");
    }
  }
  const std::uint64_t start = offset_;
  const auto damaged = [start] {
    return Invalid("the backup was altered after byte {}; use another copy, or take a new one",
                   start);
  };
  const auto cut_short = [this] {
    return Invalid("the backup is truncated, at byte {}; use a whole copy, or take a new one",
                   offset_);
  };

  SHEAF_ASSIGN(const bool has_preamble, Read(kPreambleBytes));
  if (!has_preamble) return cut_short();
  ByteReader preamble(frame_);
  const auto size = preamble.Little<std::uint32_t>();
  const auto checksum = preamble.Little<std::uint64_t>();
  if (size == 0 || size > kLargestFrameBytes) return damaged();
  SHEAF_ASSIGN(const bool is_whole, Read(size));
  if (!is_whole) return cut_short();
  checksum_ = Hash(frame_, checksum_);
  const auto kind = static_cast<FrameKind>(frame_.front());
  if (checksum == checksum_ && kind == FrameKind::kFailure) {
    return Invalid("the server could not finish the backup: {}", content());
  }
  const bool is_expected =
      is_first ? kind == FrameKind::kHeader : kind == FrameKind::kRows || kind == FrameKind::kEnd;
  if (checksum != checksum_ || !is_expected) return damaged();

  if (kind == FrameKind::kEnd) {
    SHEAF_ASSIGN(const std::size_t more, source_(frame_));
    if (more != 0) return damaged();
  }
  return kind;
}

Status FrameParser::Skim() {
  for (FrameKind kind{}; kind != FrameKind::kEnd;) {
    SHEAF_ASSIGN(kind, Next());
  }
  return {};
}

Result<bool> FrameParser::Read(std::size_t bytes) {
  frame_.resize(bytes);
  for (std::size_t filled = 0; filled < bytes;) {
    SHEAF_ASSIGN(const std::size_t more, source_(std::span(frame_).subspan(filled)));
    if (more == 0) {
      frame_.resize(filled);
      return false;
    }
    filled += more;
    offset_ += more;
  }
  return true;
}

}  // namespace sheaf::store
