#pragma once

#include <rocksdb/file_system.h>

#include <memory>

namespace sheaf::engine::rocks {

// The machine's file system, with table files that heed NoDiskWait.
std::shared_ptr<rocksdb::FileSystem> LocalFiles();

// While one lives, its thread's reads of table files take only what the kernel has in memory. Any
// other read fails, and starts the disk on it. Where a file system cannot tell, reads wait.
class NoDiskWait {
 public:
  NoDiskWait() { current_ = this; }
  NoDiskWait(const NoDiskWait&) = delete;
  ~NoDiskWait() { current_ = nullptr; }

  // If so, whatever RocksDB returned meanwhile means nothing.
  bool has_missed() const { return has_missed_; }

  class File;

 private:
  static inline thread_local NoDiskWait* current_ = nullptr;
  bool has_missed_ = false;
};

}  // namespace sheaf::engine::rocks
