#pragma once

#include <cstdint>
#include <map>

#include "engine/engine.h"

namespace sheaf::store {

// Asks the engine for the space of deleted rows once that is worth it: reclaiming rewrites all
// that is left in a range, so a good part of the range must be garbage.
class Reclaimer {
 public:
  explicit Reclaimer(engine::Engine& engine) : engine_(engine) {}

  // About `bytes` were deleted within `range`.
  Status Note(const engine::KeyRange& range, std::uint64_t bytes);
  // Reclaims wherever small deletions have added up.
  Status Settle();

 private:
  struct Debt {
    engine::KeyRange range;
    std::uint64_t bytes = 0;
    bool grew = false;
  };
  Result<bool> ReclaimIfWorthIt(const engine::KeyRange& range, std::uint64_t bytes);

  engine::Engine& engine_;
  std::map<char, Debt> debts_;  // By key space.
};

}  // namespace sheaf::store
