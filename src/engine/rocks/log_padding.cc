#include "engine/rocks/log_padding.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/bytes.h"
#include "base/limits.h"
#include "engine/rocks/guarded_disk.h"

namespace sheaf::engine::rocks {
namespace {

constexpr std::size_t kPaddingBytes = 256 * limits::kKiB;
// A longer append shares its sync among enough bytes, and would pay for writing them twice.
constexpr std::size_t kLongestPaddedAppend = 32 * limits::kKiB;

// Elsewhere, writing over zeros may need new room: on XFS, once `cp` has shared the log's blocks.
// A full disk could then stop an append halfway, with nothing to tell where.
bool OverwritesInPlace(int descriptor) {
  struct statfs disk{};
  return fstatfs(descriptor, &disk) == 0 && disk.f_type == EXT4_SUPER_MAGIC;
}

// RocksDB reads a log one block at a time, and no record's header crosses a block's end.
class PaddedLogReader final : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  using FSSequentialFileOwnerWrapper::FSSequentialFileOwnerWrapper;

  rocksdb::IOStatus Read(std::size_t size, const rocksdb::IOOptions& options, rocksdb::Slice* read,
                         char* scratch, rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = target()->Read(size, options, read, scratch, debug);
    if (!status.ok()) return status;
    const bool had_ended = has_ended_;
    ByteReader block(read->ToStringView());
    // A header is a checksum, then the record's size and type.
    while (!has_ended_ && block.ok()) {
      block.Take(sizeof(std::uint32_t));
      const auto record_bytes = block.Little<std::uint16_t>();
      has_ended_ = block.Byte() == 0 && record_bytes == 0 && block.ok();
      block.Take(record_bytes);
    }
    goes_on_ |= block.rest().find_first_not_of('\0') != std::string_view::npos;
    return had_ended && goes_on_ ? rocksdb::IOStatus::Corruption("the log has a hole") : status;
  }

 private:
  bool has_ended_ = false;
  bool goes_on_ = false;
};

}  // namespace

LogPadding::LogPadding(const std::string& path)
    : descriptor_(open(path.c_str(), O_WRONLY | O_CLOEXEC)) {
  if (descriptor_ >= 0 && !OverwritesInPlace(descriptor_)) close(std::exchange(descriptor_, -1));
}

LogPadding::~LogPadding() {
  if (descriptor_ >= 0) close(descriptor_);
}

bool LogPadding::Cover(std::uint64_t start, std::size_t bytes) {
  if (start + bytes <= end_) return true;
  const bool is_long = bytes > kLongestPaddedAppend;
  if (descriptor_ < 0 || (is_long && end_ <= start)) return false;
  // In larger pieces, the kernel would cache them in larger pages, and sync those more slowly.
  static constexpr std::array<char, 16 * limits::kKiB> kZeros{};
  const std::uint64_t wanted = start + bytes + (is_long ? 0 : kPaddingBytes);
  for (end_ = std::max(end_, start); end_ < wanted;) {
    const std::size_t size = std::min(kZeros.size() - end_ % kZeros.size(), wanted - end_);
    const ssize_t written = pwrite(descriptor_, kZeros.data(), size, static_cast<off_t>(end_));
    if (written <= 0) {
      end_ = 0;
      if (ftruncate(descriptor_, static_cast<off_t>(start)) == 0) return false;
      RequireWritten(rocksdb::Status::IOError("cannot shorten the log", std::strerror(errno)));
    }
    end_ += written;
  }
  return true;
}

std::shared_ptr<rocksdb::FileSystem> EndLogsAtPadding(
    const std::shared_ptr<rocksdb::FileSystem>& files) {
  class PaddedFiles final : public rocksdb::FileSystemWrapper {
   public:
    using FileSystemWrapper::FileSystemWrapper;

    const char* Name() const override { return "sheaf.PaddedFiles"; }

    rocksdb::IOStatus NewSequentialFile(const std::string& name,
                                        const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSSequentialFile>* file,
                                        rocksdb::IODebugContext* debug) override {
      rocksdb::IOStatus status = target()->NewSequentialFile(name, options, file, debug);
      if (status.ok() && name.ends_with(".log")) {
        *file = std::make_unique<PaddedLogReader>(std::move(*file));
      }
      return status;
    }
  };
  return std::make_shared<PaddedFiles>(files);
}

}  // namespace sheaf::engine::rocks
