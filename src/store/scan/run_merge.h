#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "store/scan/ordered_runs.h"

namespace sheaf::store {

// A row's place among those of all the runs of a scan.
struct MergePlace {
  std::string bytes;  // See OrderedRun.
  std::uint64_t directory = 0;
  // The runs of two keys of one directory can have rows with equal sorting keys.
  std::uint64_t tie = 0;

  auto operator<=>(const MergePlace&) const = default;
};

// Walks the rows of some runs in order of place. It opens a run only once its rows could be next.
class RunMerge {
 public:
  // It starts just past `after`, unless that is null.
  RunMerge(engine::Reader& reader, std::vector<OrderedRun> runs, bool reverse,
           const MergePlace* after);

  // Moves to the next row, or to the first, and returns whether there is one. The calls below then
  // give it, until the next move.
  Result<bool> Next();

  const OrderedRun& run() const { return heap_.back()->run; }
  const engine::Cursor& row() const { return *heap_.back()->cursor; }
  const MergePlace& place() const { return heap_.back()->place; }

 private:
  struct Source {
    OrderedRun run;
    std::unique_ptr<engine::Cursor> cursor;  // Null until it is opened.
    MergePlace place;                        // Until then, a bound on its rows' places.
  };

  void SkipPast(const MergePlace& after, Source& source) const;

  engine::Reader& reader_;
  const bool reverse_;
  std::vector<Source> sources_;
  // All but the last form a heap, once there is a current row.
  std::vector<Source*> heap_;
  bool has_row_ = false;
};

}  // namespace sheaf::store
