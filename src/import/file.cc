#include "import/file.h"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "base/clock.h"
#include "base/limits.h"

namespace sheaf::importing {
namespace {

std::string ScratchFolder() {
  const char* const folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != '\0' ? folder : "/tmp";
}

Failure ScratchFailed() {
  const char* const cause = std::strerror(errno);
  return Fail(Code::kStorage,
              "cannot write a scratch file in {}: {}; set TMPDIR to a folder with room",
              ScratchFolder(), cause);
}

Failure Unreadable() { return Invalid("cannot be read: {}", std::strerror(errno)); }

std::int64_t ModifiedNanos(const struct stat& status) {
  return status.st_mtim.tv_sec * kNanosPerSecond + status.st_mtim.tv_nsec;
}

Result<File> CopyOf(std::FILE* stream) {
  SHEAF_ASSIGN(File copy, File::Scratch());
  std::vector<char> buffer(limits::kMiB);
  while (const std::size_t size = std::fread(buffer.data(), 1, buffer.size(), stream)) {
    SHEAF_TRY(copy.Append({buffer.data(), size}));
  }
  if (std::ferror(stream) != 0) return Unreadable();
  return copy;
}

}  // namespace

Result<File> File::Open(const std::string& path) {
  File file(path == "-" ? fdopen(dup(STDIN_FILENO), "rb") : std::fopen(path.c_str(), "rb"));
  struct stat status{};
  if (!file.stream_ || fstat(fileno(file.stream_.get()), &status) != 0) return Unreadable();
  if (!S_ISREG(status.st_mode)) return CopyOf(file.stream_.get());
  file.start_ = std::min(ftello(file.stream_.get()), status.st_size);
  file.size_ = status.st_size - file.start_;
  file.modified_nanos_ = ModifiedNanos(status);
  return file;
}

Result<File> File::Scratch() {
  std::string path = ScratchFolder() + "/sheaf-XXXXXX";
  File file(fdopen(mkstemp(path.data()), "w+b"));
  if (!file.stream_) return ScratchFailed();
  unlink(path.c_str());
  return file;
}

std::uint64_t File::ScratchRoom() {
  const Result<File> file = Scratch();
  struct statvfs disk{};
  return file && fstatvfs(fileno(file->stream_.get()), &disk) == 0 ? disk.f_bavail * disk.f_frsize
                                                                   : 0;
}

Result<std::span<char>> File::Read(std::uint64_t offset, std::span<char> buffer) const {
  buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), size_ - offset));
  const ssize_t size = pread(fileno(stream_.get()), buffer.data(), buffer.size(), start_ + offset);
  if (size < 0) return Unreadable();
  if (std::cmp_less(size, buffer.size())) return Invalid("shrank while it was being read");
  return buffer;
}

Status File::Append(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), stream_.get()) != bytes.size() ||
      std::fflush(stream_.get()) != 0) {
    return ScratchFailed();
  }
  size_ += bytes.size();
  return {};
}

bool File::HasChanged() const {
  struct stat status{};
  return modified_nanos_ &&
         (fstat(fileno(stream_.get()), &status) != 0 || ModifiedNanos(status) != *modified_nanos_ ||
          std::cmp_not_equal(status.st_size, start_ + size_));
}

}  // namespace sheaf::importing
