#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <vector>

#include "import/line_reader.h"
#include "import/rows.h"
#include "terminal/progress.h"

// Going through a file's rows from the first. A progress bar may be null.
namespace sheaf::importing {

struct Source {
  LineReader& lines;
  RowReader& rows;
  std::vector<std::string> nulls;
};

// Returns whether it wants more.
using RowVisitor = absl::FunctionRef<Result<bool>(const Row&)>;

Status ForEachRow(const Source& source, terminal::ProgressBar* progress, RowVisitor visit);

// The same, while another thread splits the rows that come next. The visitor must leave the
// source's readers alone, and they may have gone past its last row.
Status ForEachRowAhead(const Source& source, terminal::ProgressBar* progress, RowVisitor visit);

}  // namespace sheaf::importing
