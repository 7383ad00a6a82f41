#pragma once

#include <cstdint>
#include <string>

namespace rocksdb {
class Env;
}

namespace sheaf {

enum class DiskFault : std::uint8_t {
  kPowerCut,  // Ends the process. Unsynced bytes are torn, and files with unsynced names vanish.
  kIoError,   // Fails once. A sync drops its bytes, as the kernel does, and the next one works.
  kNoRoom,    // Makes `full_flag`. No file can be created or grow while that exists.
};

// The real file system, except that bytes reach a file only when it is synced, so that killing the
// process loses what a power cut would. The `fault` strikes at the operation numbered `point`,
// counting from 1, and says so on standard error. Call it once.
rocksdb::Env* FaultyDisk(DiskFault fault, std::int64_t point, const std::string& full_flag);

}  // namespace sheaf
