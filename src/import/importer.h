#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "client/client.h"
#include "import/duplicates.h"
#include "import/layout.h"
#include "import/row_passes.h"
#include "import/row_spool.h"

// An import first reads its whole file, to infer the types and find every bad row and duplicate
// key, so that writing cannot fail on the data. It spools the rows meanwhile, and reads the file
// again only for those that the spool had no room for.
namespace sheaf::importing {

struct FileProfile {
  Layout layout;
  std::vector<ColumnStats> column_stats;
  std::int64_t good_rows = 0;
  std::int64_t bad_rows = 0;
  // What is wrong with the first few.
  std::vector<std::string> row_errors;
  Duplicates duplicates;
  // Counted no further than is worth a warning.
  std::int64_t partitions = 0;
  bool has_more_partitions = false;
  // The last good row, if it looks like a sum of the others; else 0.
  std::int64_t totals_line = 0;
  // The first good rows, if they were asked for.
  std::unique_ptr<RowSpool> spool;
};

// Writes nothing. WriteRows needs a profile that `spools`.
Result<FileProfile> ProfileRows(const Source& source, const LayoutSpec& spec, PathView table,
                                const Destination& destination, bool spools);

// Counts the good rows whose keys have the values of an earlier row's. In a named table these may
// be fewer than those whose names repeat.
Result<std::int64_t> CountRepeatedValues(const Source& source, const Layout& layout,
                                         PathView table);

// The item names of the good rows on `lines`, which ascend.
Result<std::vector<std::string>> NamesOnLines(const Source& source, const Layout& layout,
                                              PathView table, std::vector<std::int64_t> lines);

// Writes the good rows, and reports each bad one on standard error.
Status WriteRows(const Source& source, const FileProfile& profile, const client::Endpoint& endpoint,
                 PathView table);

}  // namespace sheaf::importing
