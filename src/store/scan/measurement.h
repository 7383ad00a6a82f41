#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/path.h"
#include "store/keys/keys.h"
#include "store/store.h"

// Counts what one directory holds, by slice and by row group, a page at a time.
namespace sheaf::store {

inline constexpr std::size_t kLargestGroups = 20;

struct SliceSize {
  std::uint64_t groups = 0;
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;
};

struct GroupSize {
  std::string key;
  std::uint32_t slice = 0;
  std::uint64_t items = 0;
  std::uint64_t bytes = 0;
};

// A group counts whole, in the page where it ends. So the pages' slices add up to the table's, and
// the table's largest groups are among the pages' largest.
struct Measurement {
  std::array<SliceSize, kSlices> slices;
  std::vector<GroupSize> largest_groups;  // By falling bytes; at most kLargestGroups.
  std::uint32_t slices_done = kSlices;    // Later pages add nothing to the slices below this.
  std::string next_marker;                // Empty on the last page.
};

// Reads one step of a scan, and at most `most_rows` stored rows, from `marker`, which is empty for
// the first page. Bytes are those of keys and records before compression. Schema files and groups
// without a live item are left out. A missing table is kNotFound.
Result<Measurement> MeasureTable(Session& session, PathView table, std::string_view marker,
                                 std::uint64_t most_rows);

}  // namespace sheaf::store
