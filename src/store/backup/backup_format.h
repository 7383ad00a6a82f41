#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

// A backup is a line that names it, and then frames, each with a checksum of all before it.
// docs/internals/storage-format.md gives the bytes.
namespace sheaf::store {

// kFailure says why a backup breaks off there. Reading it is an error.
enum class FrameKind : char { kHeader = 'h', kRows = 'r', kEnd = 'e', kFailure = 'f' };

class FrameWriter {
 public:
  void Append(std::string& out, FrameKind kind, std::string_view content);

 private:
  std::uint64_t checksum_ = 0;
};

class FrameParser {
 public:
  // Fills the start of the buffer and returns how many bytes that took: 0 only at the end.
  using Source = absl::FunctionRef<Result<std::size_t>(std::span<char>)>;

  explicit FrameParser(Source source) : source_(source) {}

  // Reads and checks the next frame. After kEnd, the source is known to have nothing more.
  Result<FrameKind> Next();
  std::string_view content() const { return std::string_view(frame_).substr(1); }

  // Checks the frames that are left.
  Status Skim();

 private:
  // Returns whether the source had that many.
  Result<bool> Read(std::size_t bytes);

  const Source source_;
  std::string frame_;
  std::uint64_t offset_ = 0;
  std::uint64_t checksum_ = 0;
};

}  // namespace sheaf::store
