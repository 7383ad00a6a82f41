#pragma once

#include <rocksdb/env.h>
#include <rocksdb/listener.h>

#include "engine/rocks/disk_room.h"

// What stands between RocksDB and the disk's failures. Left to itself, RocksDB would refuse writes
// after any of them until it is opened again.
//
//                   No room                 I/O error          Damage
//   Log, manifest   Waits                   Stops the server
//   Flush           Waits                   Stops the server
//   Compaction      Is tried again, and writes are refused     Writes are refused for good
namespace sheaf::engine::rocks {

// A file system whose writes insist on `room`, which must outlive it. RocksDB needs the listener
// too.
std::shared_ptr<rocksdb::FileSystem> GuardFiles(const std::shared_ptr<rocksdb::FileSystem>& files,
                                                DiskRoom& room);
std::shared_ptr<rocksdb::EventListener> ListenForDiskFailures(DiskRoom& room);

// After a failed fsync the kernel may have dropped the bytes, and a retry could still succeed.
// Only a restart, which reads the files back, can tell what is durable. So this ends the process.
void RequireWritten(const rocksdb::Status& status);

}  // namespace sheaf::engine::rocks
