#include "cli/output/csv_printer.h"

#include "base/limits.h"
#include "base/text.h"
#include "cli/framework/io.h"
#include "client/plain_json.h"
#include "import/csv_text.h"
#include "import/reading.h"
#include "model/plain_json.h"
#include "table/columns/dates.h"
#include "terminal/text.h"

namespace sheaf::cli {

namespace {

// Whether an import into a column of json would take the text for another value. What looks like a
// number, a boolean or null gets quotes anyway, but an integer past 64 bits does not.
bool ReadsAsJson(std::string_view text) {
  text = Trim(text);
  return importing::StartsLikeJson(text) || text.starts_with('"') ||
         importing::ReadText(text, {}).kind == importing::Reading::Kind::kIdentifier;
}

}  // namespace

CsvPrinter::CsvPrinter(std::span<const std::string> columns, const std::optional<Schema>& schema,
                       bool has_guards)
    : columns_(columns) {
  for (const std::string& column : columns) {
    const Field* const field = schema ? schema->Find(column) : nullptr;
    types_.push_back(field == nullptr ? FieldType::kNull : field->type);
  }
  importing::AppendCsvHeader(output_, columns, has_guards);
}

void CsvPrinter::AppendText(std::size_t column, std::string_view text) {
  if (types_[column] == FieldType::kDate && table::ParseDate(text)) {
    output_.append(text);
  } else if (types_[column] == FieldType::kJson && ReadsAsJson(text)) {
    AppendJson(Value::String(text));
  } else {
    importing::AppendCsvText(output_, text, columns_[column]);
  }
}

void CsvPrinter::AppendJson(const Value& value) {
  scratch_.clear();
  AppendPlainJson(scratch_, value, Marks::kScalars);
  importing::AppendCsvJson(output_, scratch_);
}

Status CsvPrinter::Add(std::span<const std::optional<Value>> cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (i > 0) output_.push_back(',');
    const std::optional<Value>& cell = cells[i];
    // Elsewhere the word null would be read back as text.
    if (!cell || (cell->is_null() && types_[i] != FieldType::kJson)) continue;
    if (cell->type() == Value::Type::kString) {
      AppendText(i, cell->bytes());
    } else if (cell->has_bytes()) {
      AppendJson(*cell);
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
