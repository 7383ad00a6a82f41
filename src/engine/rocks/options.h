#pragma once

#include <cstddef>
#include <memory>

namespace rocksdb {
class Logger;
struct Options;
}  // namespace rocksdb

namespace sheaf::engine::rocks {

// How the memory setting is shared out.
struct MemoryPlan {
  explicit MemoryPlan(std::size_t total_bytes);

  static constexpr int kWriteBuffers = 3;
  std::size_t write_buffer_bytes;  // Each.
  std::size_t block_cache_bytes;
  std::size_t row_cache_bytes;  // The range cache may take half of it.
};

rocksdb::Options MakeRocksDbOptions(const MemoryPlan& memory);

// For an opening whose caller reports the errors.
std::shared_ptr<rocksdb::Logger> SilentLogger();

}  // namespace sheaf::engine::rocks
