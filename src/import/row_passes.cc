#include "import/row_passes.h"

#include <cstdint>
#include <future>
#include <utility>

#include "base/limits.h"

namespace sheaf::importing {
namespace {

constexpr std::int64_t kRowsPerProgress = 1024;

double FractionRead(const Source& source) {
  return static_cast<double>(source.lines.bytes_read()) / source.lines.file().size();
}

// Copies of some consecutive rows. It reuses its memory.
class RowBatch {
 public:
  void Fill(const Source& source) {
    constexpr std::size_t kFilledBytes = limits::kMiB;
    starts_.clear();
    text_.clear();
    cells_.clear();
    while (!is_last &&
           text_.size() + cells_.size() * sizeof(Cell) + starts_.size() * sizeof(Start) <
               kFilledBytes) {
      const Result<const Row*> row = source.rows.Next();
      if (!row) status = Fail(row.error());
      is_last = !row || *row == nullptr;
      if (!is_last) Add(**row);
    }
    fraction_read = FractionRead(source);
  }

  // Returns whether the visitor wants more.
  Result<bool> Visit(RowVisitor visit) {
    const char* text = text_.data();
    auto next_cell = cells_.begin();
    for (Start& start : starts_) {
      row_.line = start.line;
      row_.fault = std::move(start.fault);
      row_.cells.assign(next_cell, next_cell + start.cells);
      next_cell += start.cells;
      for (Cell& cell : row_.cells) {
        cell.text = {text, cell.text.size()};
        text += cell.text.size();
      }
      SHEAF_ASSIGN(const bool wants_more, visit(row_));
      if (!wants_more) return false;
    }
    return true;
  }

  bool is_last = false;
  Status status;  // What ended the rows.
  double fraction_read = 0;

 private:
  struct Start {
    std::int64_t line = 0;
    std::ptrdiff_t cells = 0;
    std::string fault;
  };

  void Add(const Row& row) {
    starts_.push_back({row.line, std::ssize(row.cells), row.fault});
    cells_.insert(cells_.end(), row.cells.begin(), row.cells.end());
    for (const Cell& cell : row.cells) text_.append(cell.text);
  }

  std::vector<Start> starts_;
  std::vector<Cell> cells_;  // Only the sizes of their texts count, which lie in `text_`.
  std::string text_;
  Row row_;
};

}  // namespace

Status ForEachRow(const Source& source, terminal::ProgressBar* progress, RowVisitor visit) {
  SHEAF_TRY(source.rows.Rewind());
  for (std::int64_t count = 0;; ++count) {
    SHEAF_ASSIGN(const Row* const row, source.rows.Next());
    if (row == nullptr) return {};
    if (progress != nullptr && count % kRowsPerProgress == 0) progress->Show(FractionRead(source));
    SHEAF_ASSIGN(const bool wants_more, visit(*row));
    if (!wants_more) return {};
  }
}

Status ForEachRowAhead(const Source& source, terminal::ProgressBar* progress, RowVisitor visit) {
  SHEAF_TRY(source.rows.Rewind());
  RowBatch batch, next;
  for (batch.Fill(source);; std::swap(batch, next)) {
    // Its destructor waits for the thread.
    std::future<void> filling;
    if (!batch.is_last) filling = std::async(std::launch::async, [&] { next.Fill(source); });
    if (progress != nullptr) progress->Show(batch.fraction_read);
    SHEAF_ASSIGN(const bool wants_more, batch.Visit(visit));
    if (!wants_more) return {};
    if (batch.is_last) return batch.status;
    filling.get();
  }
}

}  // namespace sheaf::importing
