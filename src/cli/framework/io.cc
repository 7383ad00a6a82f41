#include "cli/framework/io.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>

namespace sheaf::cli {
namespace {

Failure Cannot(std::string_view action, std::string_view name, int error = errno) {
  return Fail(Code::kStorage, "cannot {} {}: {}", action, name, std::strerror(error));
}

Status WriteAll(int descriptor, std::string_view name, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    // Reached only if our parent ignores SIGPIPE, which otherwise has the same effect.
    if (written < 0 && errno == EPIPE) std::_Exit(128 + SIGPIPE);
    if (written < 0) return Cannot("write", name);
    bytes.remove_prefix(written);
  }
  return {};
}

mode_t ModeOfNewFiles() {
  const mode_t mask = umask(0);
  umask(mask);
  return 0666 & ~mask;
}

}  // namespace

Status Print(std::string_view bytes) { return WriteAll(STDOUT_FILENO, "standard output", bytes); }

Status MakeOutputPrivate() {
  struct stat output{};
  if (fstat(STDOUT_FILENO, &output) != 0) return Cannot("write", "standard output");
  if (!S_ISREG(output.st_mode) || (output.st_mode & 077) == 0) return {};
  // The file's owner chose its mode if it is another user's, and some file systems have no modes.
  if (fchmod(STDOUT_FILENO, output.st_mode & 0700) == 0 || errno == EPERM) return {};
  return Cannot("write", "standard output");
}

Result<InputFile> InputFile::Open(const std::string& path) {
  const bool is_standard = path == "-";
  InputFile file(-1, is_standard ? "standard input" : path);
  file.descriptor_ = is_standard ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY);
  struct stat status{};
  if (file.descriptor_ < 0 || fstat(file.descriptor_, &status) != 0) {
    return Cannot("read", file.name_);
  }
  if (S_ISDIR(status.st_mode)) return Invalid("{} is a directory; name a file in it", file.name_);
  // Files under /proc claim to be empty, so a size of 0 is not trusted.
  if (const off_t left = status.st_size - lseek(file.descriptor_, 0, SEEK_CUR);
      S_ISREG(status.st_mode) && left > 0) {
    file.size_ = left;
  }
  return file;
}

InputFile::InputFile(InputFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      name_(std::move(other.name_)),
      size_(other.size_) {}

InputFile::~InputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

Result<std::size_t> InputFile::Read(std::span<char> buffer) {
  const ssize_t size = read(descriptor_, buffer.data(), buffer.size());
  if (size < 0) return Cannot("read", name_);
  return size;
}

Result<OutputFile> OutputFile::Open(const std::filesystem::path& path, Access access) {
  struct stat old{};
  const bool exists = stat(path.c_str(), &old) == 0;
  OutputFile file(path);
  if (exists && !S_ISREG(old.st_mode)) {
    file.descriptor_ = open(path.c_str(), O_WRONLY);
    if (file.descriptor_ < 0) return Cannot("write", path.native());
    return file;
  }
  if (exists) {
    if (::access(path.c_str(), W_OK) != 0) return Cannot("write", path.native());
    // A symbolic link stays, and its target is replaced.
    std::error_code error;
    file.path_ = std::filesystem::canonical(path, error);
    if (error) return Cannot("write", path.native(), error.value());
  }
  std::string temporary_path = file.path_.parent_path() / ".sheaf-XXXXXX";
  file.descriptor_ = mkstemp(temporary_path.data());
  if (file.descriptor_ < 0) return Cannot("write", path.native());
  file.temporary_path_ = std::move(temporary_path);
  // mkstemp creates the temporary file with the mode 0600.
  if (access == Access::kUsual &&
      fchmod(file.descriptor_, exists ? old.st_mode & 0777 : ModeOfNewFiles()) != 0) {
    return Cannot("write", path.native());
  }
  return file;
}

OutputFile::OutputFile(OutputFile&& other) noexcept
    : descriptor_(std::exchange(other.descriptor_, -1)),
      path_(std::move(other.path_)),
      temporary_path_(std::exchange(other.temporary_path_, "")) {}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

Status OutputFile::Write(std::string_view bytes) {
  return WriteAll(descriptor_, path_.native(), bytes);
}

Status OutputFile::Commit() {
  if (close(std::exchange(descriptor_, -1)) != 0) return Cannot("write", path_.native());
  if (!temporary_path_.empty() && rename(temporary_path_.c_str(), path_.c_str()) != 0) {
    return Cannot("write", path_.native());
  }
  temporary_path_.clear();
  return {};
}

Status OutputFile::CommitDurably() {
  if (temporary_path_.empty()) return Commit();
  if (fsync(descriptor_) != 0) return Cannot("write", path_.native());
  SHEAF_TRY(Commit());
  // The rename is durable only once the parent folder is synced.
  descriptor_ = open((path_.parent_path() / ".").c_str(), O_RDONLY);
  return descriptor_ >= 0 && fsync(descriptor_) == 0 ? Status() : Cannot("write", path_.native());
}

}  // namespace sheaf::cli
