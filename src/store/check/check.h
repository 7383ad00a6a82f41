#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <string>

#include "engine/engine.h"
#include "engine/inspection.h"

namespace sheaf::store {

struct Finding {
  enum class Kind : std::uint8_t {
    kDamage,             // Something is lost, unreadable, or about to be.
    kLeftover,           // Rows that nothing uses and nothing will free.
    kMixedTable,         // Its writers disagreed on where a row goes, so one may be stored twice.
    kUnfinishedRestore,  // Nothing else is looked at then.
  };

  Kind kind = Kind::kDamage;
  std::string part;  // A path, where one is known.
  std::string problem;
};

// What a check has read, apart from what waits for the collector.
struct Inventory {
  std::uint64_t containers = 0;
  std::uint64_t directories = 0;
  std::uint64_t items = 0;
  std::uint64_t body_bytes = 0;
  // The view moved, so the counts are of no one moment, and leftovers could not be told.
  bool spans_snapshots = false;
};

// Reads every row of a fixed view, and reports whatever breaks the rules of
// docs/internals/storage-format.md. What a crash or the collector may leave half done is no
// finding. It fails only if `reader` does with something other than kStorage. Its memory follows
// the numbers of directories and of files.
//
// With `view`, which may be null, the view may move once the catalog is read. What looks wrong from
// then on is reported only if a fresh snapshot shows it too.
Result<Inventory> Check(engine::Reader& reader, engine::ViewControl* view,
                        absl::FunctionRef<void(const Finding&)> report);

}  // namespace sheaf::store
