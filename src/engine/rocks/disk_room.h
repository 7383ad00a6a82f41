#pragma once

#include <absl/functional/function_ref.h>
#include <rocksdb/file_system.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "base/limits.h"
#include "base/result.h"

// A write is in memory, and seen by others, before it is on disk. It cannot be taken back, and
// RocksDB cannot go on with a log that once failed. So a full disk is met in three lines:
//
// 1. A write is admitted only while the disk has room for it and for RocksDB's work. A refused one
//    was never applied.
// 2. Another program may take that room. The log then draws on a reserve that this process holds.
// 3. If that runs out too, the log waits for room, with the replies that depend on it.
namespace sheaf::engine::rocks {

// Safe to use from any thread.
class DiskRoom {
 public:
  static constexpr std::uint64_t kReserveBytes = 8 * limits::kMiB;

  // One that only removes may use the room that others must leave, since it can free some.
  enum class Write : std::uint8_t { kAdds, kRemoves };
  enum class File : std::uint8_t { kLog, kFlushed };

  static Result<std::unique_ptr<DiskRoom>> Open(std::shared_ptr<rocksdb::FileSystem> files,
                                                const std::string& folder);
  ~DiskRoom();

  // Until then, and after `StopWaiting`, nothing waits for room. `working_bytes` says how much
  // RocksDB needs to flush and compact.
  void Start(std::function<std::uint64_t()> working_bytes);
  void StopWaiting() { may_wait_ = false; }
  bool may_wait() const { return may_wait_; }
  // A write that waits for room may hold one of RocksDB's locks.
  bool is_waiting() const { return waiting_ > 0; }

  std::optional<std::uint64_t> FreeBytes() const;

  Status Admit(std::size_t bytes, Write write) {
    const auto wanted = static_cast<std::int64_t>(bytes);
    if (credit_.fetch_sub(wanted, std::memory_order_relaxed) > wanted) [[likely]] {
      return {};
    }
    return Examine(bytes, write);
  }
  // What `Admit` would say after a look at the disk.
  Status Examine(std::size_t bytes, Write write);

  // Repeats `attempt`, which writes up to `bytes`, for as long as it fails for lack of room.
  rocksdb::IOStatus RetryWhileFull(File file, std::size_t bytes,
                                   absl::FunctionRef<rocksdb::IOStatus()> attempt);

  // While compactions fail, more writes would end in a stall that holds up reads too.
  void NoteCompaction(const rocksdb::Status& outcome);

 private:
  DiskRoom(std::shared_ptr<rocksdb::FileSystem> files, std::string folder, int reserve)
      : files_(std::move(files)), folder_(std::move(folder)), reserve_(reserve) {}

  // Both need `mutex_`.
  Status HasRoom(std::uint64_t bytes, Write write, std::uint64_t working_bytes);
  void Announce(const Status& state);

  bool DrawOnReserve(std::size_t bytes);

  const std::shared_ptr<rocksdb::FileSystem> files_;
  const std::string folder_;
  const int reserve_;  // A file without a name, so that it ends with the process.
  std::function<std::uint64_t()> working_bytes_;
  std::atomic<bool> may_wait_ = false;
  std::atomic<int> waiting_ = 0;

  std::mutex mutex_;
  std::uint64_t reserved_bytes_ = 0;
  Status compaction_;
  bool is_damaged_ = false;
  bool was_refusing_ = false;

  // How much more may be written before the next look at the disk.
  alignas(64) std::atomic<std::int64_t> credit_ = 0;
};

}  // namespace sheaf::engine::rocks
