#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf::importing {

// A file that can be read at any offset, any number of times.
class File {
 public:
  // "-" is standard input. What can be read only once, such as a pipe, is copied to a scratch file.
  static Result<File> Open(const std::string& path);

  // An empty file in $TMPDIR that has no name, and so vanishes however the process ends.
  static Result<File> Scratch();

  // The free bytes in that folder, or 0 if it cannot be used.
  static std::uint64_t ScratchRoom();

  // As it was when opened, plus what was appended here.
  std::uint64_t size() const { return size_; }

  // Fills `buffer`, or its start if the file ends first, and returns what it filled.
  Result<std::span<char>> Read(std::uint64_t offset, std::span<char> buffer) const;

  // For scratch files.
  Status Append(std::string_view bytes);

  // Whether someone else wrote to the file since it was opened.
  bool HasChanged() const;

 private:
  using Stream = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  explicit File(std::FILE* stream) : stream_(stream, &std::fclose) {}

  Stream stream_;
  std::uint64_t start_ = 0;
  std::uint64_t size_ = 0;
  std::optional<std::int64_t> modified_nanos_;
};

}  // namespace sheaf::importing
