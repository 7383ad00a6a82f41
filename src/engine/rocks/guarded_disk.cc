#include "engine/rocks/guarded_disk.h"

#include <unistd.h>

#include "base/log.h"
#include "engine/rocks/log_padding.h"

namespace sheaf::engine::rocks {
namespace {

using rocksdb::IODebugContext;
using rocksdb::IOOptions;
using rocksdb::IOStatus;

// Whether the table file that this thread is about to create belongs to a compaction. One of those
// must not wait for room: by failing it frees what it has written.
thread_local bool is_compacting = false;
// The table files that this thread's current compaction has created.
thread_local std::vector<std::string> compaction_outputs;

class RetryingFile final : public rocksdb::FSWritableFileOwnerWrapper {
 public:
  RetryingFile(std::unique_ptr<rocksdb::FSWritableFile> file, std::string name, DiskRoom::File kind,
               rocksdb::FileSystem& files, DiskRoom& room)
      : FSWritableFileOwnerWrapper(std::move(file)),
        name_(std::move(name)),
        kind_(kind),
        files_(files),
        room_(room) {
    if (name_.ends_with(".log")) padding_.emplace(name_);
  }

  using FSWritableFileOwnerWrapper::Append;
  IOStatus Append(const rocksdb::Slice& bytes, const IOOptions& options,
                  IODebugContext* debug) override {
    const std::uint64_t start = target()->GetFileSize(options, debug);
    const bool has_room = padding_ && padding_->Cover(start, bytes.size());
    bool is_retry = false;
    return room_.RetryWhileFull(kind_, bytes.size(), [&] {
      if (has_room || !std::exchange(is_retry, true))
        return target()->Append(bytes, options, debug);
      // A failed append may have written some of its bytes, which the file has not counted.
      std::uint64_t size = 0;
      IOStatus status = files_.GetFileSize(name_, options, &size, debug);
      if (status.ok() && size > start) status = target()->Truncate(size, options, debug);
      if (!status.ok()) return status;
      return target()->Append(bytes.ToStringView().substr(std::max(size, start) - start), options,
                              debug);
    });
  }

 private:
  const std::string name_;
  const DiskRoom::File kind_;
  rocksdb::FileSystem& files_;
  DiskRoom& room_;
  std::optional<LogPadding> padding_;
};

class GuardedFiles final : public rocksdb::FileSystemWrapper {
 public:
  GuardedFiles(const std::shared_ptr<rocksdb::FileSystem>& files, DiskRoom& room)
      : FileSystemWrapper(files), room_(room) {}

  const char* Name() const override { return "sheaf.GuardedFiles"; }

  IOStatus NewWritableFile(const std::string& name, const rocksdb::FileOptions& options,
                           std::unique_ptr<rocksdb::FSWritableFile>* file,
                           IODebugContext* debug) override {
    const auto create = [&] { return target()->NewWritableFile(name, options, file, debug); };
    const bool is_table = name.ends_with(".sst");
    if (is_table && is_compacting) return create();
    const DiskRoom::File kind = is_table ? DiskRoom::File::kFlushed : DiskRoom::File::kLog;
    IOStatus status = room_.RetryWhileFull(kind, 0, create);
    if (status.ok()) {
      *file = std::make_unique<RetryingFile>(std::move(*file), name, kind, *target(), room_);
    }
    return status;
  }

 private:
  DiskRoom& room_;
};

class DiskFailureListener final : public rocksdb::EventListener {
 public:
  explicit DiskFailureListener(DiskRoom& room) : room_(room) {}

  void OnSubcompactionBegin(const rocksdb::SubcompactionJobInfo&) override {
    compaction_outputs.clear();
  }

  void OnTableFileCreationStarted(const rocksdb::TableFileCreationBriefInfo& file) override {
    is_compacting = file.reason == rocksdb::TableFileCreationReason::kCompaction;
    if (is_compacting) compaction_outputs.push_back(file.file_path);
  }

  // RocksDB deletes no file that is newer than a running flush, and that flush may be waiting for
  // the room that these take. A failure here comes before the manifest could name them.
  void OnSubcompactionCompleted(const rocksdb::SubcompactionJobInfo& job) override {
    if (!job.status.IsIOError()) return;
    for (const std::string& path : compaction_outputs) unlink(path.c_str());
  }

  void OnCompactionCompleted(rocksdb::DB*, const rocksdb::CompactionJobInfo& job) override {
    // RocksDB repeats only those of its own, so only their failure has an end.
    const bool is_own = job.compaction_reason != rocksdb::CompactionReason::kManualCompaction;
    if (job.status.ok() || job.status.IsCorruption() || (is_own && job.status.IsIOError())) {
      room_.NoteCompaction(job.status);
    }
  }

  void OnBackgroundError(rocksdb::BackgroundErrorReason reason, rocksdb::Status* error) override {
    if (reason == rocksdb::BackgroundErrorReason::kCompaction) {
      // Its inputs are whole, so it can be run again.
      if (error->IsIOError()) *error = rocksdb::Status::OK();
    } else if (room_.may_wait()) {
      RequireWritten(*error);
    }
  }

  // Its own recovery would wait for more room than ours, and needs a log that works.
  void OnErrorRecoveryBegin(rocksdb::BackgroundErrorReason, rocksdb::Status,
                            bool* recovers) override {
    *recovers = false;
  }

 private:
  DiskRoom& room_;
};

}  // namespace

std::shared_ptr<rocksdb::FileSystem> GuardFiles(const std::shared_ptr<rocksdb::FileSystem>& files,
                                                DiskRoom& room) {
  return std::make_shared<GuardedFiles>(files, room);
}

std::shared_ptr<rocksdb::EventListener> ListenForDiskFailures(DiskRoom& room) {
  return std::make_shared<DiskFailureListener>(room);
}

void RequireWritten(const rocksdb::Status& status) {
  if (status.ok()) return;
  LogFatal(fmt::format(
      "stopping, because the store could not be written to disk: {}. Every acknowledged write is "
      "safe. Mend the disk, then start the server again",
      status.ToString()));
}

}  // namespace sheaf::engine::rocks
