#pragma once

#include "store/scan/ordered_scan.h"
#include "table/read/reader.h"

namespace sheaf::table {

// The store's scan for a plan that reads an index or has an order, without its directories.
store::OrderedScan OrderedScanOf(const Plan& plan);

// Read, for a plan that has an order. It reads one step, on one lane.
Result<ReadOutcome> ReadInOrder(store::Session& session, const Plan& plan,
                                const ReadOptions& options, RowSink sink);

}  // namespace sheaf::table
