#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/limits.h"
#include "base/result.h"

// A backup is a line that names it, and then frames, each with a checksum of all before it.
// docs/internals/storage-format.md gives the bytes.
namespace sheaf::store {

// Of a frame, and also of what it holds once that is decompressed.
inline constexpr std::size_t kLargestFrameBytes = 4 * limits::kMiB;

// kFailure says why a backup breaks off there. Reading it is an error.
enum class FrameKind : char { kHeader = 'h', kRows = 'r', kEnd = 'e', kFailure = 'f' };

class FrameWriter {
 public:
  void Append(std::string& out, FrameKind kind, std::string_view content);

 private:
  std::uint64_t checksum_ = 0;
};

// Checks frames as their bytes arrive. Every failure is kInvalidArgument.
class FrameParser {
 public:
  // Takes bytes off `input` up to the end of the next frame, or all of them if that gives nullopt.
  Result<std::optional<FrameKind>> Take(std::string_view& input);
  // Of the frame that was just taken.
  std::string_view content() const { return std::string_view(piece_).substr(1); }
  // For the end of the input: fails unless the backup ended there too.
  Status Finish() const;

 private:
  enum class Expects : std::uint8_t { kFirstLine, kPreamble, kFrame, kNothing };

  std::size_t wanted_bytes() const;
  Result<FrameKind> CheckFrame();
  Failure Altered() const;

  Expects expects_ = Expects::kFirstLine;
  std::string piece_;  // What has come of what it expects.
  bool is_piece_used_ = false;
  std::uint64_t offset_ = 0;
  std::uint64_t frame_start_ = 0;
  std::uint32_t frame_bytes_ = 0;
  std::uint64_t frame_checksum_ = 0;
  std::uint64_t checksum_ = 0;
};

}  // namespace sheaf::store
