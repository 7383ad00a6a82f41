#include "table/columns/row_batches.h"

#include <algorithm>
#include <span>
#include <utility>

#include "base/limits.h"

namespace sheaf::table {
namespace {

// What the writer and the fitter keep for a cell, besides its bytes.
constexpr std::size_t kQueuedCellBytes = 48;

// A short array of digits decodes to a long one, so a row can outgrow its request. The store would
// refuse it only once other rows were written.
Result<std::size_t> ValueBytesOf(std::span<const Cell> row) {
  std::size_t bytes = 0;
  for (const Cell& cell : row) bytes += cell && cell->has_bytes() ? cell->bytes().size() : 0;
  if (bytes <= limits::kItemBytes) return bytes;
  return Fail(Code::kTooLarge,
              "its values take {} bytes and an item's limit is {}; spread them over several rows",
              bytes, limits::kItemBytes);
}

}  // namespace

RowBatches::RowBatches(PathView table, const WriteSpec& spec, RowSource source, Options options)
    : table_(table), spec_(spec), source_(std::move(source)), options_(options), fitter_(spec) {}

Status RowBatches::Check(store::Session& session, Schema& incoming) {
  SeenRows seen;
  std::size_t checked = 0;
  const auto check_queued = [&]() -> Status {
    const Status fits = writer_->Check(session, seen);
    if (!fits && fits.error().operation)
      return AtRow(checked + *fits.error().operation, fits.error());
    checked += writer_->queued();
    return fits;
  };
  SHEAF_TRY(NewWriter());
  SHEAF_TRY(QueueRows([&]() -> Status {
    holds_every_row_ = false;
    SHEAF_TRY(check_queued());
    return NewWriter();
  }));
  SHEAF_TRY(check_queued());
  fitter_.RaiseScales(incoming);
  return {};
}

Result<std::vector<RowOutcome>> RowBatches::Write(store::Session& session) {
  std::vector<RowOutcome> outcomes;
  const auto flush = [&]() -> Status {
    const auto flushed = writer_->Flush(session);
    if (!flushed) {
      const Error& error = flushed.error();
      return error.operation ? AtRow(outcomes.size() + *error.operation, error) : Fail(error);
    }
    outcomes.insert(outcomes.end(), flushed->begin(), flushed->end());
    return {};
  };
  if (!holds_every_row_) {
    SHEAF_TRY(NewWriter());
    SHEAF_TRY(QueueRows(flush));
  }
  SHEAF_TRY(flush());
  return outcomes;
}

Status RowBatches::QueueRows(absl::FunctionRef<Status()> end_batch) {
  std::size_t rows = 0;
  std::size_t bytes = 0;
  Status ended;
  Status queued = source_(fitter_, [&]() -> Status {
    SHEAF_ASSIGN(const std::size_t value_bytes, ValueBytesOf(fitter_.row()));
    SHEAF_TRY(writer_->Add(fitter_.row()));
    ++rows;
    bytes += value_bytes + kQueuedCellBytes * spec_.columns.size();
    if (bytes < options_.batch_bytes) return {};
    bytes = 0;
    ended = end_batch();
    fitter_.blobs().clear();
    return ended;
  });
  return queued || !ended ? queued : AtRow(rows, std::move(queued.error()));
}

Status RowBatches::NewWriter() {
  SHEAF_ASSIGN(writer_, RowWriter::Create(table_, spec_));
  // A short request can claim far more cells than it holds.
  const std::size_t most_rows = options_.batch_bytes / kQueuedCellBytes / spec_.columns.size() + 1;
  writer_->Reserve(std::min(options_.expected_rows, most_rows));
  return {};
}

Failure RowBatches::AtRow(std::size_t row, Error error) const {
  error.operation = options_.first_row + row;
  return Within(fmt::format("row {}", options_.first_row + row), std::move(error));
}

}  // namespace sheaf::table
