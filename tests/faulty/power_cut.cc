#include "tests/faulty/power_cut.h"

#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <mutex>
#include <utility>

namespace sheaf {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

class VolatileFile final : public rocksdb::FSWritableFile {
 public:
  VolatileFile(std::unique_ptr<rocksdb::FSWritableFile> file, bool is_log)
      : file_(std::move(file)), is_log_(is_log) {}

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions&, IODebugContext*) override {
    const std::lock_guard lock(mutex_);
    unsynced_.append(bytes.data(), bytes.size());
    size_ += bytes.size();
    return IOStatus::OK();
  }

  IOStatus Flush(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }

  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const std::lock_guard lock(mutex_);
    const IOStatus status = file_->Append(std::exchange(unsynced_, {}), options, debug);
    return status.ok() ? file_->Sync(options, debug) : status;
  }

  // Closing syncs nothing, but this process may read back any file other than a log.
  IOStatus Close(const IOOptions& options, IODebugContext* debug) override {
    const IOStatus status = is_log_ ? IOStatus::OK() : Sync(options, debug);
    return status.ok() ? file_->Close(options, debug) : status;
  }

  bool IsSyncThreadSafe() const override { return true; }

  std::uint64_t GetFileSize(const IOOptions&, IODebugContext*) override {
    const std::lock_guard lock(mutex_);
    return size_;
  }

 private:
  const std::unique_ptr<rocksdb::FSWritableFile> file_;
  const bool is_log_;
  std::mutex mutex_;
  std::string unsynced_;
  std::uint64_t size_ = 0;
};

class VolatileFileSystem final : public rocksdb::FileSystemWrapper {
 public:
  VolatileFileSystem() : FileSystemWrapper(rocksdb::FileSystem::Default()) {}

  const char* Name() const override { return "VolatileFileSystem"; }

  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    IOStatus status = target()->NewWritableFile(name, options, file, debug);
    if (status.ok())
      *file = std::make_unique<VolatileFile>(std::move(*file), name.ends_with(".log"));
    return status;
  }
};

}  // namespace

rocksdb::Env* PowerCutEnv() {
  static const std::unique_ptr<rocksdb::Env> env =
      rocksdb::NewCompositeEnv(std::make_shared<VolatileFileSystem>());
  return env.get();
}

}  // namespace sheaf
