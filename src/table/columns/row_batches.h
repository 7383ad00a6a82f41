#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "table/columns/row_fitter.h"
#include "table/write/row_writer.h"

namespace sheaf::table {

// Sets each row's cells in the fitter and then calls `take`, until that fails or a row is bad. The
// cells refer to the request, or to the fitter's blobs. Each call starts from the first row.
using RowSource = std::function<Status(RowFitter& fitter, absl::FunctionRef<Status()> take)>;

// Takes a request's rows through a RowWriter, and checks all before it writes any. A decoded cell
// takes far more memory than its bytes in a request, so rows that pass one batch are decoded twice.
// An error that a row caused names the row, and has its number as the `operation`.
class RowBatches {
 public:
  struct Options {
    std::size_t batch_bytes = 0;    // Roughly how much memory the rows of one batch take.
    std::size_t first_row = 0;      // The number that errors give the first row.
    std::size_t expected_rows = 0;  // Only a hint.
  };

  // It refers to `table` and `spec`, whose columns are those of ColumnsInTable.
  RowBatches(PathView table, const WriteSpec& spec, RowSource source, Options options);

  // Writes nothing. It raises the scales of `incoming`, as RowFitter::RaiseScales does.
  Status Check(store::Session& session, Schema& incoming);
  // Call it once Check has passed. Returns each row's outcome.
  Result<std::vector<RowOutcome>> Write(store::Session& session);

 private:
  // Calls `end_batch`, which empties the writer, whenever that is full.
  Status QueueRows(absl::FunctionRef<Status()> end_batch);
  Status NewWriter();
  Failure AtRow(std::size_t row, Error error) const;

  const PathView table_;
  const WriteSpec& spec_;
  const RowSource source_;
  const Options options_;
  RowFitter fitter_;
  std::optional<RowWriter> writer_;
  bool holds_every_row_ = true;
};

}  // namespace sheaf::table
