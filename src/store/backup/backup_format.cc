#include "store/backup/backup_format.h"

#include <utility>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kFirstLine = "sheaf backup 1\n";
constexpr std::size_t kPreambleBytes = 12;

Failure NotABackup() {
  return Invalid(
      "it is not a backup that this release reads; give a file as `sheaf backup` wrote it");
}

}  // namespace

void FrameWriter::Append(std::string& out, FrameKind kind, std::string_view content) {
  if (kind == FrameKind::kHeader) out.append(kFirstLine);
  const std::string frame = std::string(1, static_cast<char>(kind)).append(content);
  checksum_ = Hash(frame, checksum_);
  AppendLittle(out, static_cast<std::uint32_t>(frame.size()));
  AppendLittle(out, checksum_);
  out.append(frame);
}

Result<std::optional<FrameKind>> FrameParser::Take(std::string_view& input) {
  while (!input.empty()) {
    if (expects_ == Expects::kNothing) return Altered();
    if (std::exchange(is_piece_used_, false)) piece_.clear();
    const std::string_view taken = input.substr(0, wanted_bytes() - piece_.size());
    piece_.append(taken);
    input.remove_prefix(taken.size());
    offset_ += taken.size();
    if (piece_.size() < wanted_bytes()) break;

    is_piece_used_ = true;
    if (expects_ == Expects::kFrame) {
      SHEAF_ASSIGN(const FrameKind kind, CheckFrame());
      expects_ = kind == FrameKind::kEnd ? Expects::kNothing : Expects::kPreamble;
      frame_start_ = offset_;
      return kind;
    }
    if (expects_ == Expects::kFirstLine) {
      if (piece_ != kFirstLine) return NotABackup();
      expects_ = Expects::kPreamble;
      frame_start_ = offset_;
    } else {
      ByteReader preamble(piece_);
      frame_bytes_ = preamble.Little<std::uint32_t>();
      frame_checksum_ = preamble.Little<std::uint64_t>();
      if (frame_bytes_ == 0 || frame_bytes_ > kLargestFrameBytes) return Altered();
      expects_ = Expects::kFrame;
    }
  }
  return std::nullopt;
}

Status FrameParser::Finish() const {
  if (expects_ == Expects::kNothing) return {};
  if (expects_ == Expects::kFirstLine) return NotABackup();
  return Invalid("the backup is truncated, at byte {}; use a whole copy, or take a new one",
                 offset_);
}

std::size_t FrameParser::wanted_bytes() const {
  if (expects_ == Expects::kFirstLine) return kFirstLine.size();
  return expects_ == Expects::kPreamble ? kPreambleBytes : frame_bytes_;
}

Result<FrameKind> FrameParser::CheckFrame() {
  checksum_ = Hash(piece_, checksum_);
  if (checksum_ != frame_checksum_) return Altered();
  const auto kind = static_cast<FrameKind>(piece_.front());
  if (kind == FrameKind::kFailure && IsUtf8(content())) {
    return Invalid("the server could not finish the backup: {}", content());
  }
  const bool is_expected = frame_start_ == kFirstLine.size()
                               ? kind == FrameKind::kHeader
                               : kind == FrameKind::kRows || kind == FrameKind::kEnd;
  if (!is_expected) return Altered();
  return kind;
}

Failure FrameParser::Altered() const {
  return Invalid("the backup was altered after byte {}; use another copy, or take a new one",
                 frame_start_);
}

}  // namespace sheaf::store
