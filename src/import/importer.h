#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/client.h"
#include "import/layout.h"
#include "import/repeats.h"
#include "import/rows.h"

// An import reads its file twice. The first reading learns the types and finds every bad row and
// repeated key, so that the second, which writes, meets no surprise.
namespace sheaf::cli {

struct Source {
  LineReader& lines;
  RowReader& rows;
  std::vector<std::string> nulls;
};

struct Survey {
  Layout layout;
  std::vector<Tally> tallies;
  std::int64_t good_rows = 0;
  std::int64_t bad_rows = 0;
  // What is wrong with the first few.
  std::vector<std::string> complaints;
  Repeats repeats;
  // Counted no further than is worth a warning.
  std::int64_t partitions = 0;
  bool has_more_partitions = false;
  // The last good row, if it looks like a sum of the others; else 0.
  std::int64_t totals_line = 0;
};

// Writes nothing.
Result<Survey> SurveyRows(const Source& source, const Wishes& wishes, PathView table,
                          const StoredTable& stored);

// The item names of the good rows on `lines`, which ascend.
Result<std::vector<std::string>> NamesOnLines(const Source& source, const Layout& layout,
                                              PathView table, std::vector<std::int64_t> lines);

// Writes the good rows, and reports each bad one on standard error.
Status WriteRows(const Source& source, const Layout& layout, const client::Endpoint& endpoint,
                 PathView table);

}  // namespace sheaf::cli
