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
  // `cause` is kExpire or kDrop.
  Removal(Session& session, Cause cause) : session_(session), cause_(cause) {}

  Status Add(std::string_view key, std::size_t record_bytes);
  Status Flush();

  // How long its commits have taken.
  Job::Duration time_spent() const { return time_spent_; }

 private:
  Status Remove(std::span<const ItemKey> keys);

  Session& session_;
  const Cause cause_;
  std::vector<ItemKey> keys_;
  std::size_t bytes_ = 0;
  Job::Duration time_spent_{0};
};

// Returns whether the row's header is sound. If not, it logs that.
bool DecodeOrLog(std::string_view key, std::string_view row, ItemHeader& header);

}  // namespace sheaf::store
