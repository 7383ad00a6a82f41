#include "cli/output/csv_printer.h"

#include "base/limits.h"
#include "cli/framework/io.h"
#include "client/plain_json.h"
#include "import/csv_text.h"
#include "terminal/text.h"

namespace sheaf::cli {

CsvPrinter::CsvPrinter(std::span<const std::string> columns, bool has_guards) : columns_(columns) {
  importing::AppendCsvHeader(output_, columns, has_guards);
}

Status CsvPrinter::Add(std::span<const std::optional<Value>> cells) {
  for (const std::optional<Value>& cell : cells) {
    if (&cell != cells.data()) output_.push_back(',');
    if (!cell) continue;
    if (cell->type() == Value::Type::kString) {
      importing::AppendCsvText(output_, cell->bytes(), columns_[&cell - cells.data()]);
    } else if (cell->type() == Value::Type::kBlob) {
      scratch_.clear();
      AppendPlainJson(scratch_, *cell, Marks::kScalars);
      importing::AppendCsvText(output_, scratch_);
    } else {
      client::AppendDisplayText(output_, *cell);
    }
  }
  output_.push_back('\n');
  return output_.size() < 64 * limits::kKiB ? Status() : Flush();
}

Status CsvPrinter::Flush() {
  SHEAF_TRY(terminal::OutputIsTerminal() ? Print(terminal::EscapeControls(output_, "\n"))
                                         : Print(output_));
  output_.clear();
  return {};
}

}  // namespace sheaf::cli
