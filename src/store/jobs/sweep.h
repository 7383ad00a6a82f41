#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "store/jobs/backlog.h"
#include "store/jobs/removal.h"

namespace sheaf::store {

// One step of a job that deletes expired items. It reads at most what one step of a scan may.
class Sweep {
 public:
  explicit Sweep(Session& session) : session_(session), removal_(session, Cause::kExpire) {}

  bool has_budget() const;

  // Deletes the expired items at the start of `keys`, which lie in one table, and takes the rows
  // that it has read off the range. Appends to `later` when to come back to those that stay.
  Status SweepRange(engine::KeyRange& keys, std::vector<DueRange>& later);
  // Deletes those of these items that have expired.
  Status SweepKeys(std::span<const std::string_view> keys);

  // Searching takes a tenth of a core at most. Deleting earns no rest, so that it keeps up with the
  // writers.
  Job::Progress Finish(bool has_more) const;

 private:
  // Empty if the key's table has none.
  Result<std::string_view> ExpiryAttributeAt(std::string_view key);
  // When to delete the item, by its header or by that attribute; 0 for never.
  Result<Nanos> EndOfLife(std::string_view key, std::string_view row, const ItemHeader& header);

  Session& session_;
  Removal removal_;
  const Nanos now_ = session_.store().Now();
  const Stopwatch stopwatch_;
  std::map<std::uint64_t, std::string> expiry_attributes_;  // By table.
  std::uint64_t rows_read_ = 0;
  std::size_t bytes_read_ = 0;
};

}  // namespace sheaf::store
