#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

// Local files and the standard streams.
namespace sheaf::cli {

// Writes to standard output, unbuffered. If the reader has left, the process ends quietly.
Status Print(std::string_view bytes);

// For output that holds secrets. If standard output is a file, it closes that to other users.
Status MakeOutputPrivate();

class InputFile {
 public:
  // "-" is standard input.
  static Result<InputFile> Open(const std::string& path);
  InputFile(InputFile&& other) noexcept;
  ~InputFile();

  // What is left to read of a regular file. Nullopt for a pipe, a device or an empty file.
  std::optional<std::uint64_t> size() const { return size_; }

  // Fills the start of the buffer and returns how many bytes that took: 0 only at the end.
  Result<std::size_t> Read(std::span<char> buffer);

 private:
  InputFile(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}

  int descriptor_;
  std::string name_;
  std::optional<std::uint64_t> size_;
};

// Writes beside a file and replaces it on Commit, so that a failed copy leaves the old one.
// A device or a pipe is written directly.
class OutputFile {
 public:
  enum class Access : std::uint8_t {
    kUsual,      // The mode of the file that it replaces, or else what the umask leaves.
    kOwnerOnly,  // From the first byte on.
  };

  static Result<OutputFile> Open(const std::filesystem::path& path, Access access = Access::kUsual);
  OutputFile(OutputFile&& other) noexcept;
  ~OutputFile();

  Status Write(std::string_view bytes);
  Status Commit();
  // The same, and the file survives a power cut.
  Status CommitDurably();

 private:
  explicit OutputFile(std::filesystem::path path) : path_(std::move(path)) {}

  int descriptor_ = -1;
  std::filesystem::path path_;
  std::string temporary_path_;  // Empty if there is none.
};

}  // namespace sheaf::cli
