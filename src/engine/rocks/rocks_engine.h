#pragma once

#include <memory>
#include <string>

#include "base/clock.h"
#include "engine/engine.h"
#include "engine/inspection.h"

namespace rocksdb {
class Env;
}

namespace sheaf::engine::rocks {

struct RocksOptions {
  std::string folder;
  // The newest format that the caller reads. A folder with a higher mark is refused, untouched.
  int format = 0;
  // Bounds the row cache, the block cache and the write buffers together.
  std::size_t memory_bytes = limits::kGiB;
  const Clock* clock = &SystemClock();
  // Replaces the real file system, to inject faults.
  rocksdb::Env* env = nullptr;
};

// Opens the embedded engine, creating the folder if need be. One process at a time may.
Result<std::unique_ptr<Engine>> OpenRocksEngine(const RocksOptions& options);

// Verifies every checksum of a store that no server is using.
Status InspectFolder(const RocksOptions& options, const Inspector& inspector);

}  // namespace sheaf::engine::rocks
