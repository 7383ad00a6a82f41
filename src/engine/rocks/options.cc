#include "engine/rocks/options.h"

#include <rocksdb/cache.h>
#include <rocksdb/env.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/options.h>
#include <rocksdb/slice_transform.h>
#include <rocksdb/table.h>

#include <algorithm>
#include <cstdio>

#include "base/log.h"
#include "base/thread_pool.h"
#include "engine/engine.h"
#include "engine/rocks/write_buffer.h"

namespace sheaf::engine::rocks {
namespace {

// Puts each group in the Bloom filters, so that a range scan skips the files that lack it.
class GroupPrefix final : public rocksdb::SliceTransform {
 public:
  // Stored in every file; RocksDB ignores prefix filters that were built under another name.
  const char* Name() const override { return "sheaf.GroupPrefix.1"; }
  rocksdb::Slice Transform(const rocksdb::Slice& key) const override {
    return GroupOf(key.ToStringView());
  }
  bool InDomain(const rocksdb::Slice& key) const override { return !Transform(key).empty(); }
};

// A log file of its own would lie on the disk whose failures it tells of, where nobody looks.
class ErrorForwarder final : public rocksdb::Logger {
 public:
  ErrorForwarder() : Logger(rocksdb::ERROR_LEVEL) {}

  using Logger::Logv;
  void Logv(const char* format, va_list arguments) override {
    char text[1024];
    std::vsnprintf(text, sizeof text, format, arguments);
    LogError(fmt::format("RocksDB: {}", text));
  }
};

rocksdb::BlockBasedTableOptions TableOptions(const MemoryPlan& memory) {
  rocksdb::BlockBasedTableOptions table;
  // What reaches the disk is pinned, so that a newer RocksDB's defaults cannot change it.
  table.format_version = 5;
  table.checksum = rocksdb::kXXH3;
  // Large enough that a long group key, stored once a block, costs little.
  table.block_size = 8 * limits::kKiB;
  table.filter_policy.reset(rocksdb::NewBloomFilterPolicy(10));

  // Indexes and filters live in the cache, in small parts, so memory does not grow with the data.
  table.block_cache = rocksdb::NewLRUCache(memory.block_cache_bytes, /*num_shard_bits=*/3);
  table.cache_index_and_filter_blocks = true;
  table.index_type = rocksdb::BlockBasedTableOptions::kTwoLevelIndexSearch;
  table.partition_filters = true;
  table.pin_l0_filter_and_index_blocks_in_cache = true;
  return table;
}

}  // namespace

MemoryPlan::MemoryPlan(std::size_t total_bytes)
    // A larger write buffer would only lengthen the restart after a crash.
    : write_buffer_bytes(std::min(total_bytes / 4 / kWriteBuffers, 64 * limits::kMiB)),
      block_cache_bytes((total_bytes - kWriteBuffers * write_buffer_bytes) / 3),
      row_cache_bytes(2 * block_cache_bytes) {}

rocksdb::Options MakeRocksDbOptions(const MemoryPlan& memory) {
  rocksdb::Options options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(TableOptions(memory)));
  options.compression = rocksdb::kLZ4Compression;
  options.prefix_extractor = std::make_shared<GroupPrefix>();
  options.level_compaction_dynamic_level_bytes = true;
  options.max_background_jobs = std::clamp(static_cast<int>(UsableCpus()), 2, 8);

  options.write_buffer_size = memory.write_buffer_bytes;
  // Each compaction of new files rewrites the whole first level, so that must be no larger than
  // they.
  options.max_bytes_for_level_base =
      options.level0_file_num_compaction_trigger * memory.write_buffer_bytes;
  options.max_write_buffer_number = MemoryPlan::kWriteBuffers;
  options.memtable_factory = TreeWriteBuffers();
  options.allow_concurrent_memtable_write = false;
  options.memtable_prefix_bloom_size_ratio = 0.02;
  options.memtable_whole_key_filtering = true;

  // The log reaches the kernel once per fsync instead of once per write.
  options.manual_wal_flush = true;
  // A power cut may tear the log after its last fsync; recovery keeps all before the tear.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;
  // Otherwise an empty store takes as much disk as a write buffer.
  options.allow_fallocate = false;

  options.info_log = std::make_shared<ErrorForwarder>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  return options;
}

std::shared_ptr<rocksdb::Logger> SilentLogger() {
  auto logger = std::make_shared<ErrorForwarder>();
  logger->SetInfoLogLevel(rocksdb::HEADER_LEVEL);
  return logger;
}

}  // namespace sheaf::engine::rocks
