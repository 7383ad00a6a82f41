#pragma once

#include <rocksdb/file_system.h>

#include <memory>

namespace sheaf::engine::rocks {

// When RocksDB 7.8's iterator steps into the next file of a level and cannot read the first block
// there, it passes over the rest of the level and reports no error. So while one of these lives,
// the blocks that its thread reads from table files are checked here too.
class BlockWatch {
 public:
  // The first failure goes to `failure`.
  explicit BlockWatch(rocksdb::Status& failure) { failure_ = &failure; }
  BlockWatch(const BlockWatch&) = delete;
  ~BlockWatch() { failure_ = nullptr; }

  class File;

 private:
  static inline thread_local rocksdb::Status* failure_ = nullptr;
};

// A BlockWatch sees only the reads that go through such a file system.
std::shared_ptr<rocksdb::FileSystem> WatchReads(const std::shared_ptr<rocksdb::FileSystem>& files);

}  // namespace sheaf::engine::rocks
