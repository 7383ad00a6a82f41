#include "tests/faulty/faulty_disk.h"

#include <fmt/format.h>
#include <rocksdb/env.h>
#include <rocksdb/file_system.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace sheaf {
namespace {

using rocksdb::FileOptions;
using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;

class Disk final : public rocksdb::FileSystemWrapper {
 public:
  enum class Effect : std::uint8_t { kReads, kChanges, kGrows };
  struct Tail {
    std::uint64_t start = 0;
    std::string bytes;
  };

  Disk(DiskFault fault, std::int64_t point, std::string full_flag)
      : FileSystemWrapper(rocksdb::FileSystem::Default()),
        fault_(fault),
        point_(point),
        full_flag_(std::move(full_flag)) {}

  const char* Name() const override { return "FaultyDisk"; }

  // Runs `operation` alone, unless the fault prevents it. Only those count that the fault can hit.
  IOStatus Run(std::string_view verb, const std::string& name, Effect effect,
               const std::function<IOStatus()>& operation) {
    const std::lock_guard lock(mutex_);
    const Effect least = fault_ == DiskFault::kIoError    ? Effect::kReads
                         : fault_ == DiskFault::kPowerCut ? Effect::kChanges
                                                          : Effect::kGrows;
    if (effect >= least && ++count_ == point_) {
      if (fault_ == DiskFault::kNoRoom) std::ofstream{full_flag_};
      fmt::print(stderr, "fault: {} {}\n", verb, name);
      if (fault_ == DiskFault::kPowerCut) CutPower();
      if (fault_ == DiskFault::kIoError) {
        if (verb == "sync") unsynced_[name].bytes.clear();
        return IOStatus::IOError(name, "Input/output error");
      }
    }
    return effect == Effect::kGrows && IsFull() ? IOStatus::NoSpace(name) : operation();
  }

  // For an operation.
  Tail& unsynced(const std::string& name) { return unsynced_[name]; }
  std::string TakeUnsynced(const std::string& name) {
    const std::lock_guard lock(mutex_);
    auto bytes = unsynced_.extract(name);
    return bytes ? std::move(bytes.mapped().bytes) : std::string();
  }
  void SyncNames() { unsynced_names_.clear(); }

  IOStatus NewWritableFile(const std::string& name, const FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override;
  IOStatus NewSequentialFile(const std::string& name, const FileOptions& options,
                             std::unique_ptr<rocksdb::FSSequentialFile>* file,
                             IODebugContext* debug) override;
  IOStatus NewRandomAccessFile(const std::string& name, const FileOptions& options,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                               IODebugContext* debug) override;
  IOStatus NewDirectory(const std::string& name, const IOOptions& options,
                        std::unique_ptr<rocksdb::FSDirectory>* directory,
                        IODebugContext* debug) override;

  // A rename reaches the journal after every creation before it.
  IOStatus RenameFile(const std::string& from, const std::string& to, const IOOptions& options,
                      IODebugContext* debug) override {
    return Run("rename", from, Effect::kChanges, [&] {
      SyncNames();
      return target()->RenameFile(from, to, options, debug);
    });
  }

  IOStatus DeleteFile(const std::string& name, const IOOptions& options,
                      IODebugContext* debug) override {
    return Run("delete", name, Effect::kChanges,
               [&] { return target()->DeleteFile(name, options, debug); });
  }

  IOStatus GetFreeSpace(const std::string& path, const IOOptions& options, std::uint64_t* free,
                        IODebugContext* debug) override {
    *free = 0;
    return IsFull() ? IOStatus::OK() : target()->GetFreeSpace(path, options, free, debug);
  }

 private:
  bool IsFull() const {
    return fault_ == DiskFault::kNoRoom && std::filesystem::exists(full_flag_);
  }

  // Of what was not synced, the second quarter never arrives, though the file grows past it.
  [[noreturn]] void CutPower() {
    for (auto& [name, tail] : unsynced_) {
      const std::size_t quarter = tail.bytes.size() / 4;
      if (quarter == 0 || !std::filesystem::exists(name)) continue;
      if (name.ends_with(".log")) tail.bytes.replace(quarter, quarter, quarter, '\0');
      std::fstream(name).seekp(static_cast<std::streamoff>(tail.start))
          << tail.bytes.substr(0, 3 * quarter);
    }
    for (const std::string& name : unsynced_names_) std::filesystem::remove(name);
    std::_Exit(EXIT_FAILURE);
  }

  const DiskFault fault_;
  const std::int64_t point_;
  const std::string full_flag_;

  std::mutex mutex_;
  std::int64_t count_ = 0;
  std::map<std::string, Tail> unsynced_;
  std::set<std::string> unsynced_names_;
};

class VolatileFile final : public rocksdb::FSWritableFile {
 public:
  VolatileFile(Disk& disk, std::string name, std::unique_ptr<rocksdb::FSWritableFile> file)
      : disk_(disk), name_(std::move(name)), file_(std::move(file)) {}

  using FSWritableFile::Append;
  IOStatus Append(const Slice& bytes, const IOOptions&, IODebugContext*) override {
    return disk_.Run("append", name_, Disk::Effect::kGrows, [&] {
      disk_.unsynced(name_).bytes.append(bytes.data(), bytes.size());
      size_ += bytes.size();
      return IOStatus::OK();
    });
  }

  IOStatus Flush(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }

  // The real sync takes as long as ever, which gives a reply that is too early its chance.
  IOStatus Sync(const IOOptions& options, IODebugContext* debug) override {
    const IOStatus status = disk_.Run("sync", name_, Disk::Effect::kChanges, [&] {
      return file_->Append(std::exchange(disk_.unsynced(name_), {size_}).bytes, options, debug);
    });
    return status.ok() ? file_->Sync(options, debug) : status;
  }

  // Closing syncs nothing, but this process may read back any file other than a log.
  IOStatus Close(const IOOptions& options, IODebugContext* debug) override {
    const std::string rest = disk_.TakeUnsynced(name_);
    const IOStatus status = file_->Append(name_.ends_with(".log") ? "" : rest, options, debug);
    return status.ok() ? file_->Close(options, debug) : status;
  }

  bool IsSyncThreadSafe() const override { return true; }
  std::uint64_t GetFileSize(const IOOptions&, IODebugContext*) override { return size_; }

 private:
  Disk& disk_;
  const std::string name_;
  const std::unique_ptr<rocksdb::FSWritableFile> file_;
  std::atomic<std::uint64_t> size_ = 0;
};

class SequentialFile final : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  SequentialFile(Disk& disk, std::string name, std::unique_ptr<rocksdb::FSSequentialFile> file)
      : FSSequentialFileOwnerWrapper(std::move(file)), disk_(disk), name_(std::move(name)) {}

  IOStatus Read(std::size_t size, const IOOptions& options, Slice* read, char* scratch,
                IODebugContext* debug) override {
    return disk_.Run("read", name_, Disk::Effect::kReads,
                     [&] { return target()->Read(size, options, read, scratch, debug); });
  }

 private:
  Disk& disk_;
  const std::string name_;
};

class TableFile final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  TableFile(Disk& disk, std::string name, std::unique_ptr<rocksdb::FSRandomAccessFile> file)
      : FSRandomAccessFileOwnerWrapper(std::move(file)), disk_(disk), name_(std::move(name)) {}

  IOStatus Read(std::uint64_t offset, std::size_t size, const IOOptions& options, Slice* read,
                char* scratch, IODebugContext* debug) const override {
    return disk_.Run("read", name_, Disk::Effect::kReads,
                     [&] { return target()->Read(offset, size, options, read, scratch, debug); });
  }

 private:
  Disk& disk_;
  const std::string name_;
};

class Folder final : public rocksdb::FSDirectory {
 public:
  Folder(Disk& disk, std::string name) : disk_(disk), name_(std::move(name)) {}

  IOStatus Fsync(const IOOptions&, IODebugContext*) override {
    return disk_.Run("sync", name_, Disk::Effect::kChanges, [&] {
      disk_.SyncNames();
      return IOStatus::OK();
    });
  }
  IOStatus Close(const IOOptions&, IODebugContext*) override { return IOStatus::OK(); }

 private:
  Disk& disk_;
  const std::string name_;
};

IOStatus Disk::NewWritableFile(const std::string& name, const FileOptions& options,
                               std::unique_ptr<rocksdb::FSWritableFile>* file,
                               IODebugContext* debug) {
  return Run("create", name, Effect::kGrows, [&] {
    IOStatus status = target()->NewWritableFile(name, options, file, debug);
    if (status.ok()) *file = std::make_unique<VolatileFile>(*this, name, std::move(*file));
    unsynced_names_.insert(name);
    return status;
  });
}

IOStatus Disk::NewSequentialFile(const std::string& name, const FileOptions& options,
                                 std::unique_ptr<rocksdb::FSSequentialFile>* file,
                                 IODebugContext* debug) {
  IOStatus status = target()->NewSequentialFile(name, options, file, debug);
  if (status.ok()) *file = std::make_unique<SequentialFile>(*this, name, std::move(*file));
  return status;
}

IOStatus Disk::NewRandomAccessFile(const std::string& name, const FileOptions& options,
                                   std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                   IODebugContext* debug) {
  IOStatus status = target()->NewRandomAccessFile(name, options, file, debug);
  if (status.ok()) *file = std::make_unique<TableFile>(*this, name, std::move(*file));
  return status;
}

IOStatus Disk::NewDirectory(const std::string& name, const IOOptions&,
                            std::unique_ptr<rocksdb::FSDirectory>* directory, IODebugContext*) {
  *directory = std::make_unique<Folder>(*this, name);
  return IOStatus::OK();
}

}  // namespace

rocksdb::Env* FaultyDisk(DiskFault fault, std::int64_t point, const std::string& full_flag) {
  static const std::unique_ptr<rocksdb::Env> env =
      rocksdb::NewCompositeEnv(std::make_shared<Disk>(fault, point, full_flag));
  return env.get();
}

}  // namespace sheaf
