#pragma once

#include <rocksdb/file_system.h>

#include <memory>

// Syncing a file that has grown also writes its metadata, and takes twice as long. So zeros are
// laid down ahead of the log, and its records go over them. RocksDB reads zeros as no record.
namespace sheaf::engine::rocks {

// Of one log file, which exists. Its calls take turns with that file's appends.
class LogPadding {
 public:
  explicit LogPadding(const std::string& path);
  LogPadding(const LogPadding&) = delete;
  ~LogPadding();

  // Comes before each append. If it returns true, those bytes have their room on the disk.
  // Otherwise the file ends at `start`.
  bool Cover(std::uint64_t start, std::size_t bytes);

 private:
  int descriptor_;
  std::uint64_t end_ = 0;
};

// A power cut may keep later pages of the log and lose earlier ones, which then read as zeros.
// RocksDB would step over those and could replay a write without the one before. Read through this
// file system, anything that follows zeros is damage, at which recovery stops.
std::shared_ptr<rocksdb::FileSystem> EndLogsAtPadding(
    const std::shared_ptr<rocksdb::FileSystem>& files);

}  // namespace sheaf::engine::rocks
