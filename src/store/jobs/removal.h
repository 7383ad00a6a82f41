#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "store/items/commit.h"
#include "store/jobs/job.h"

namespace sheaf::store {

// Deletes records by their keys, several in each commit. One that has been written again, and has
// not expired, stays unless its table was dropped. A damaged one is logged, and stays.
class Removal {
 public:
  // `cause` is kExpire, or kDrop for the items of one table.
  Removal(Session& session, Cause cause) : session_(session), cause_(cause) {}

  Status Add(std::string_view key, std::size_t record_bytes);
  Status Flush();

  // How long its commits have taken.
  Job::Duration time_spent() const { return time_spent_; }

 private:
  Status Remove(std::span<const ItemKey> keys);
  Status RemoveDropped(std::span<const ItemKey> keys);
  Status RemoveExpired(std::span<const ItemKey> keys);
  Status Commit(Committer& committer, engine::Transaction& transaction, Table& table,
                std::span<const ItemKey> keys);

  Session& session_;
  const Cause cause_;
  std::vector<ItemKey> keys_;
  std::size_t bytes_ = 0;
  Job::Duration time_spent_{0};
};

// Logs that a job passes over the item.
void LogDamagedItem(std::string_view key, const Error& error);
// Returns whether the row's header is sound. If not, it logs that.
bool DecodeOrLog(std::string_view key, std::string_view row, ItemHeader& header);

}  // namespace sheaf::store
