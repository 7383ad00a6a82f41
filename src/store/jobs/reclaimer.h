#pragma once

#include <cstdint>
#include <map>

#include "store/store.h"

namespace sheaf::store {

// Asks the engine for the space of `range`, in which about `bytes` were deleted, and returns
// whether it did. Reclaiming rewrites all that is left in a range, so a good part must be garbage.
Result<bool> ReclaimIfWorthIt(engine::Engine& engine, const engine::KeyRange& range,
                              std::uint64_t bytes);

// Drops ranges, and reclaims their space once enough has added up.
class Reclaimer {
 public:
  // `range` holds about `bytes`.
  Status Drop(Session& session, const engine::KeyRange& range, std::uint64_t bytes);
  // The same for rows that are deleted already.
  Status Note(engine::Engine& engine, const engine::KeyRange& range, std::uint64_t bytes);
  // Reclaims wherever small deletions have added up.
  Status Settle(engine::Engine& engine);

 private:
  struct Unreclaimed {
    engine::KeyRange range;
    std::uint64_t bytes = 0;
    bool has_grown = false;
  };

  std::map<char, Unreclaimed> by_space_;
};

}  // namespace sheaf::store
