#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/clock.h"
#include "engine/engine.h"
#include "engine/inspection.h"

namespace rocksdb {
class Env;
}

namespace sheaf::engine::rocks {

// A caller's own reasons to refuse a store that exists. They are asked for before recovery, so that
// a refusal changes nothing.
struct Precondition {
  // `check` may read only keys below this. The fewer writes those had, the quicker the start.
  std::string keys_end;
  std::function<Status(Reader&)> check;
};

struct RocksOptions {
  std::string folder;
  // The newest format that the caller reads. A folder with a higher mark is refused, untouched.
  int format = 0;
  // Bounds the row cache, the block cache and the write buffers together.
  std::size_t memory_bytes = limits::kGiB;
  const Clock* clock = &SystemClock();
  // Replaces the real file system, to inject faults.
  rocksdb::Env* env = nullptr;
  Precondition precondition;
};

// Opens the embedded engine, creating the folder if need be. One process at a time may. A store
// that it refuses is left as it was.
Result<std::unique_ptr<Engine>> OpenRocksEngine(const RocksOptions& options);

// Verifies every checksum of a store that no server is using.
Status InspectFolder(const RocksOptions& options, const Inspector& inspector);

}  // namespace sheaf::engine::rocks
