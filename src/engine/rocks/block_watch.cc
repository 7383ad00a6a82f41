#include "engine/rocks/block_watch.h"

#include <fmt/format.h>

#include "base/bytes.h"
#include "base/hash.h"

namespace sheaf::engine::rocks {
namespace {

// In table format 5 with XXH3, which options.cc pins, a block ends in the byte that names its
// compression and a checksum of all before.
bool IsWholeBlock(std::string_view block) {
  constexpr std::size_t kTrailerBytes = 5;
  constexpr std::uint32_t kLastByteFactor = 0x6b9083d9;
  if (block.size() < kTrailerBytes) return false;
  const std::string_view content = block.substr(0, block.size() - kTrailerBytes);
  ByteReader trailer(block.substr(content.size()));
  const std::uint32_t checksum =
      static_cast<std::uint32_t>(Hash(content)) ^ trailer.Byte() * kLastByteFactor;
  return checksum == trailer.Little<std::uint32_t>();
}

}  // namespace

// Every read of an iterator is one block: all files are kept open, and the kernel reads ahead.
class BlockWatch::File final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  File(std::unique_ptr<rocksdb::FSRandomAccessFile> file, std::string name)
      : FSRandomAccessFileOwnerWrapper(std::move(file)), name_(std::move(name)) {}

  rocksdb::IOStatus Read(std::uint64_t offset, std::size_t size, const rocksdb::IOOptions& options,
                         rocksdb::Slice* read, char* scratch,
                         rocksdb::IODebugContext* debug) const override {
    rocksdb::IOStatus status = target()->Read(offset, size, options, read, scratch, debug);
    if (failure_ == nullptr || !failure_->ok()) return status;
    if (!status.ok()) {
      *failure_ = rocksdb::IOStatus(status);
    } else if (read->size() != size || !IsWholeBlock(read->ToStringView())) {
      *failure_ = rocksdb::Status::Corruption(
          fmt::format("block checksum mismatch in {} offset {} size {}", name_, offset, size));
    }
    return status;
  }

 private:
  const std::string name_;
};

std::shared_ptr<rocksdb::FileSystem> WatchReads(const std::shared_ptr<rocksdb::FileSystem>& files) {
  class WatchedFiles final : public rocksdb::FileSystemWrapper {
   public:
    using FileSystemWrapper::FileSystemWrapper;

    const char* Name() const override { return "sheaf.WatchedFiles"; }

    rocksdb::IOStatus NewRandomAccessFile(const std::string& name,
                                          const rocksdb::FileOptions& options,
                                          std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                          rocksdb::IODebugContext* debug) override {
      rocksdb::IOStatus status = target()->NewRandomAccessFile(name, options, file, debug);
      if (status.ok()) *file = std::make_unique<BlockWatch::File>(std::move(*file), name);
      return status;
    }
  };
  return std::make_shared<WatchedFiles>(files);
}

}  // namespace sheaf::engine::rocks
