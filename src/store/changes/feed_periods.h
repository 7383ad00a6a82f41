#pragma once

#include <cstddef>
#include <vector>

#include "store/catalog/table.h"
#include "store/changes/change_row.h"
#include "store/store.h"

// Reading a feed by its periods, each of which lasts from its being turned on until it is closed.
// A reader's position is a bare stamp.
namespace sheaf::store {

// The closed periods that can still be read, oldest first, and then the open one if there is one.
std::vector<FeedPeriod> FeedPeriodsOf(const TableDef& table, Nanos now);

struct PeriodPage {
  Nanos position = 0;    // The reader has had the changes up to this stamp.
  bool is_last = false;  // The period is closed, and has no more.
};

// Visits about `limit` changes above `position` in the order of their stamps, while `visit` says
// so. The position 0 stands before the oldest that is kept, and the limit 0 only checks the
// position. kGone if the reader could miss a change, and kNotFound if the table has no such period.
Result<PeriodPage> ReadFeedPeriod(Session& session, const Table& table, Nanos began, Nanos position,
                                  std::size_t limit,
                                  absl::FunctionRef<Result<bool>(const ChangeRow&)> visit);

}  // namespace sheaf::store
