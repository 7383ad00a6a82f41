#pragma once

#include <rocksdb/memtablerep.h>

#include <memory>

namespace sheaf::engine::rocks {

// Makes RocksDB keep its write buffers in an EntryTree. Keys must be in the order of their bytes,
// and `allow_concurrent_memtable_write` must be off. Nothing of it reaches the disk.
std::shared_ptr<rocksdb::MemTableRepFactory> TreeWriteBuffers();

}  // namespace sheaf::engine::rocks
