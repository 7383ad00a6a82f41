#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "import/rows.h"

// Finding the separator and the header of a CSV file, below any titles.
namespace sheaf::importing {

// The start of a file, as one separator splits it.
struct CsvPreamble {
  char separator = ',';
  std::vector<std::string> names;
  std::size_t named_columns = 0;
  bool has_known_column = false;
  // Every name is in quotes, and not because each needs them.
  bool is_quoted = false;
  // Only the first of the names that need no quotes has them, as in an export that has guards.
  bool announces_guards = false;
  // Every separator has a space beside it.
  bool is_padded = false;
  bool ends_in_line_feed_alone = true;
  std::int64_t title_rows = 0;
  std::int64_t header_line = 0;
  // Rows start below it.
  std::int64_t last_line = 0;
};

// Has no names if the file has no rows.
Result<CsvPreamble> FindPreamble(LineReader& lines, const CsvOptions& options);

}  // namespace sheaf::importing
