#include "engine/rocks/local_files.h"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <system_error>

namespace sheaf::engine::rocks {
namespace {

rocksdb::IOStatus LastError(const std::string& what) {
  return rocksdb::IOStatus::IOError(what, std::generic_category().message(errno));
}

}  // namespace

// RocksDB's own class hides its descriptor.
class NoDiskWait::File final : public rocksdb::FSRandomAccessFile {
 public:
  File(int descriptor, std::string name) : descriptor_(descriptor), name_(std::move(name)) {}
  File(const File&) = delete;
  ~File() override { close(descriptor_); }

  rocksdb::IOStatus Read(std::uint64_t offset, std::size_t size, const rocksdb::IOOptions&,
                         rocksdb::Slice* read, char* scratch,
                         rocksdb::IODebugContext*) const override {
    *read = rocksdb::Slice(scratch, 0);
    int flags = current_ != nullptr ? RWF_NOWAIT : 0;
    for (std::size_t done = 0; done < size; *read = rocksdb::Slice(scratch, done)) {
      const iovec rest{scratch + done, size - done};
      const ssize_t bytes =
          preadv2(descriptor_, &rest, 1, static_cast<off_t>(offset + done), flags);
      if (bytes > 0) {
        done += bytes;
      } else if (flags != 0 && bytes < 0 && errno == EAGAIN) {
        current_->has_missed_ = true;
        return rocksdb::IOStatus::Busy();
      } else if (flags != 0) {
        flags = 0;
      } else if (bytes == 0) {
        break;
      } else if (errno != EINTR) {
        return LastError("cannot read " + name_);
      }
    }
    return rocksdb::IOStatus::OK();
  }

  rocksdb::IOStatus Prefetch(std::uint64_t offset, std::size_t size, const rocksdb::IOOptions&,
                             rocksdb::IODebugContext*) override {
    // It is only a hint, so its failure is none.
    readahead(descriptor_, static_cast<off_t>(offset), size);
    return rocksdb::IOStatus::OK();
  }

  void Hint(AccessPattern pattern) override {
    posix_fadvise(descriptor_, 0, 0, pattern == kRandom ? POSIX_FADV_RANDOM : POSIX_FADV_NORMAL);
  }

 private:
  const int descriptor_;
  const std::string name_;
};

std::shared_ptr<rocksdb::FileSystem> LocalFiles() {
  class Files final : public rocksdb::FileSystemWrapper {
   public:
    Files() : FileSystemWrapper(Default()) {}

    const char* Name() const override { return "sheaf.LocalFiles"; }

    rocksdb::IOStatus NewRandomAccessFile(const std::string& name, const rocksdb::FileOptions&,
                                          std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                          rocksdb::IODebugContext*) override {
      const int descriptor = open(name.c_str(), O_RDONLY | O_CLOEXEC);
      if (descriptor < 0) return LastError("cannot open " + name);
      *file = std::make_unique<NoDiskWait::File>(descriptor, name);
      return rocksdb::IOStatus::OK();
    }
  };
  return std::make_shared<Files>();
}

}  // namespace sheaf::engine::rocks
