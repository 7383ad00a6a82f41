#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>

#include "store/catalog/table.h"
#include "store/store.h"

namespace sheaf::dynamodb {

struct ItemCount {
  std::uint64_t items = 0;
  std::uint64_t size = 0;
};

// By the id of an index, and under 0 for the table itself.
using TableCounts = std::map<std::uint64_t, ItemCount>;

// Counts tables for their descriptions. Safe to use from any thread.
class ItemCounts {
 public:
  // Those of a small table are exact and new. Any other's may be a minute old, and past
  // limits::dynamodb::kCountedItems they are estimates.
  Result<TableCounts> Of(store::Session& session, const store::Table& table);

 private:
  struct Counted {
    std::chrono::steady_clock::time_point stale;
    TableCounts counts;
  };

  std::mutex mutex_;
  std::map<std::uint64_t, Counted> recent_;  // By table.
};

}  // namespace sheaf::dynamodb
