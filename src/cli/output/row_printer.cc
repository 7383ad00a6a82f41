#include "cli/output/row_printer.h"

#include <algorithm>
#include <limits>

#include "base/limits.h"
#include "cli/framework/io.h"
#include "client/plain_json.h"
#include "terminal/text.h"

namespace sheaf::cli {
namespace {

constexpr std::size_t kJsonBufferBytes = 64 * limits::kKiB;
constexpr std::size_t kBlockRows = 1000;
// Items need not share attributes, so a block's cells can far outnumber its values.
constexpr std::size_t kBlockCells = 100'000;
constexpr std::size_t kCellColumns = 60;
// Holds any name.
constexpr std::size_t kFirstCellColumns = limits::kNameBytes;
constexpr std::string_view kGap = "  ";

std::size_t Width(std::string_view text) {
  return terminal::FitColumns(text, std::numeric_limits<std::size_t>::max()).columns;
}

std::string Shown(const Value& value) {
  std::string text;
  client::AppendDisplayText(text, value);
  return terminal::EscapeControls(text);
}

std::string CellText(const Value& value, std::size_t most_columns) {
  std::string text = Shown(value);
  if (terminal::FitColumns(text, most_columns).bytes == text.size()) return text;
  return text.substr(0, terminal::FitColumns(text, most_columns - 1).bytes) + "…";
}

void EndLine(std::string& out) {
  out.erase(out.find_last_not_of(' ') + 1);
  out.push_back('\n');
}

}  // namespace

bool FormatOptions::WantsTable() const { return !json && (table || terminal::OutputIsTerminal()); }

Status PrintJsonLines(std::string_view lines) {
  return terminal::OutputIsTerminal() ? Print(terminal::EscapeControls(lines, "\n")) : Print(lines);
}

Status PrintRecord(const FormatOptions& format, std::span<const Attribute> record) {
  std::string out;
  if (!format.WantsTable()) {
    AppendPlainObject(out, record, Marks::kAll);
    return PrintJsonLines(out + "\n");
  }
  std::size_t width = 0;
  for (const Attribute& attribute : record)
    width = std::max(width, Width(terminal::EscapeControls(attribute.name)));
  for (const auto& [name, value] : record) {
    const std::string title = terminal::EscapeControls(name);
    out.append(title).append(width - Width(title), ' ').append(kGap);
    EndLine(out.append(Shown(value)));
  }
  return Print(record.empty() ? "(no attributes)\n" : std::string_view(out));
}

RowPrinter::RowPrinter(const FormatOptions& format, std::vector<std::string> first_columns)
    : as_table_(format.WantsTable()),
      marks_(format.marks),
      first_columns_(std::move(first_columns)) {}

Status RowPrinter::Add(std::span<const Attribute> row) {
  if (!as_table_) {
    AppendPlainObject(output_, row, marks_);
    output_.push_back('\n');
    return output_.size() < kJsonBufferBytes ? Status() : Flush();
  }
  if (rows_.empty()) {
    if (has_rows_) output_.push_back('\n');
    for (const std::string& name : first_columns_) ColumnOf(name);
  }
  has_rows_ = true;
  std::vector<std::string>& cells = rows_.emplace_back();
  for (const auto& [name, value] : row) {
    const std::size_t index = ColumnOf(name);
    cells.resize(columns_.size());
    cells[index] = CellText(value, index == 0 ? kFirstCellColumns : kCellColumns);
    Column& column = columns_[index];
    column.width = std::max(column.width, Width(cells[index]));
    column.all_numbers &= value.is_number() || value.is_null();
  }
  const bool has_room = rows_.size() < kBlockRows && rows_.size() * columns_.size() < kBlockCells;
  return has_room ? Status() : Flush();
}

Status RowPrinter::AddTypedItems(Json items) {
  return items.ForEachElement([&](Json item) -> Status {
    BlobStore blobs;
    SHEAF_ASSIGN(const std::vector<Attribute> row, client::ParseTypedItem(item, blobs));
    return Add(row);
  });
}

Status RowPrinter::Finish() { return as_table_ && !has_rows_ ? Print("(no rows)\n") : Flush(); }

std::size_t RowPrinter::ColumnOf(std::string_view name) {
  if (const auto found = column_by_name_.find(name); found != column_by_name_.end()) {
    return found->second;
  }
  const std::string title = terminal::EscapeControls(name);
  columns_.push_back({.title = title, .width = Width(title)});
  return column_by_name_.emplace(name, columns_.size() - 1).first->second;
}

void RowPrinter::AppendLine(const std::vector<std::string>& cells) {
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t padding = columns_[i].width - Width(cells[i]);
    const std::size_t before = columns_[i].all_numbers ? padding : 0;
    output_.append(before, ' ').append(cells[i]).append(padding - before, ' ').append(kGap);
  }
  EndLine(output_);
}

Status RowPrinter::Flush() {
  if (!as_table_) return PrintJsonLines(std::exchange(output_, ""));
  if (rows_.empty()) return {};
  std::vector<std::string> titles;
  std::vector<std::string> rules;
  for (const Column& column : columns_) {
    titles.push_back(column.title);
    rules.emplace_back(column.width, '-');
  }
  AppendLine(titles);
  AppendLine(rules);
  for (const std::vector<std::string>& cells : rows_) AppendLine(cells);
  rows_.clear();
  columns_.clear();
  column_by_name_.clear();
  return Print(std::exchange(output_, ""));
}

}  // namespace sheaf::cli
