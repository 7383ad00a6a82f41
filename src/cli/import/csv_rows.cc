#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "cli/import/csv_splitter.h"
#include "cli/import/csv_text.h"
#include "cli/import/rows.h"
#include "cli/tables/suggest.h"

namespace sheaf::cli {
namespace {

constexpr std::string_view kUsualSeparators = ",\t;|";
// How far down a header is sought.
constexpr int kMostTitleRows = 30;

// The start of a file, as one separator splits it.
struct Opening {
  char separator = ',';
  std::vector<std::string> names;
  std::size_t named_columns = 0;
  bool has_known_column = false;
  bool quotes_everything = true;
  std::int64_t title_rows = 0;
  std::int64_t header_line = 0;
  // Rows start below it.
  std::int64_t last_line = 0;
};

// A name that wraps in its spreadsheet cell comes with a line break.
std::string Tidied(std::string_view name) {
  std::string tidy;
  name = Trim(name.substr(IsGuarded(name) ? 1 : 0));
  for (const char c : name) {
    const bool is_break = c == '\n' || c == '\r' || c == '\t';
    if (!is_break || !tidy.ends_with(' ')) tidy.push_back(is_break ? ' ' : c);
  }
  return tidy;
}

// Programs write ="007" so that a spreadsheet keeps the zeros.
bool IsTextFormula(std::string_view cell) {
  return cell.starts_with("=\"") && cell.find('"', 2) == cell.size() - 1;
}

// The header is the first row that names the known column and is wider than every row above it.
// Failing that it is the widest, which serves to tell the user what the columns are.
Result<Opening> FindHeader(LineReader& lines, char separator, std::int64_t start_line,
                           const CsvOptions& options) {
  SHEAF_TRY(lines.RewindTo(start_line));
  CsvSplitter record(lines, separator, options.has_quotes);
  Opening best{.separator = separator};
  for (int row = 0; row <= kMostTitleRows; ++row) {
    const Result<bool> found = record.Next();
    if (!found && best.names.empty()) return Fail(found.error());
    if (!found || !*found) break;
    Opening opening{.separator = separator,
                    .title_rows = row,
                    .header_line = record.line(),
                    .last_line = lines.line_number()};
    for (std::size_t i = 0; i < record.size() && record.fault().empty(); ++i) {
      const std::string& name = opening.names.emplace_back(Tidied(record.text(i)));
      if (name.empty()) continue;
      ++opening.named_columns;
      opening.has_known_column |= LooseName(name) == LooseName(options.known_column);
      opening.quotes_everything &= record.is_quoted(i);
    }
    if (opening.named_columns > best.named_columns &&
        (opening.has_known_column || !best.has_known_column)) {
      best = std::move(opening);
    }
    // A lone cell may be a title that happens to be the column's name.
    if (best.has_known_column && best.named_columns > 1) break;
  }
  return best;
}

Result<Opening> FindOpening(LineReader& lines, const CsvOptions& options) {
  std::string separators(kUsualSeparators);
  std::int64_t start_line = 0;
  SHEAF_ASSIGN(std::string_view hint, lines.Next());
  if (hint.starts_with('"')) hint.remove_prefix(1);
  if (EqualsIgnoringCase(hint.substr(0, 4), "sep=") && hint.size() > 4 && CanSeparate(hint[4]) &&
      Trim(hint.substr(5)).find_first_not_of("\",;") == std::string_view::npos) {
    separators = hint[4];
    start_line = 1;
  }
  if (options.separator) separators = *options.separator;

  const auto rank = [](const Result<Opening>& opening) {
    return opening ? std::pair(opening->has_known_column, opening->named_columns)
                   : std::pair(false, std::size_t{0});
  };
  Result<Opening> best = FindHeader(lines, separators[0], start_line, options);
  for (const char separator : separators.substr(1)) {
    Result<Opening> other = FindHeader(lines, separator, start_line, options);
    if (rank(other) > rank(best)) best = std::move(other);
  }
  if (best && !options.header.empty()) {
    return Opening{.separator = best->separator, .names = options.header, .last_line = start_line};
  }
  return best;
}

class CsvRows final : public RowReader {
 public:
  CsvRows(LineReader& lines, Opening opening, const CsvOptions& options)
      : lines_(lines), opening_(std::move(opening)), has_quotes_(options.has_quotes) {
    if (options.allows_short_rows) return;
    for (std::size_t i = 0; i < opening_.names.size(); ++i) {
      if (!opening_.names[i].empty()) fewest_cells_ = i + 1;
    }
  }

  Result<const Row*> Next() override {
    do {
      SHEAF_ASSIGN(const bool found, record_->Next());
      if (!found) return nullptr;
      Split(*record_);
    } while (is_empty_ && row_.fault.empty());
    return &row_;
  }

  Status Rewind() override {
    record_.emplace(lines_, opening_.separator, has_quotes_);
    return lines_.RewindTo(opening_.last_line);
  }

  const std::vector<std::string>& names() const override { return opening_.names; }

 private:
  void Split(const CsvSplitter& record) {
    row_.line = record.line();
    row_.fault = record.fault();
    row_.cells.clear();
    for (std::uint32_t i = 0; i < record.size(); ++i) {
      Cell cell{record.text(i), i};
      if (record.is_quoted(i) && !opening_.quotes_everything &&
          cell.text.find(opening_.separator) == std::string_view::npos) {
        cell.form = Cell::Form::kQuoted;
      } else if (cell.text.empty()) {
        continue;
      }
      if (IsTextFormula(cell.text)) {
        cell = {cell.text.substr(2, cell.text.size() - 3), i, Cell::Form::kQuoted};
      } else if (IsGuarded(cell.text)) {
        cell = {cell.text.substr(1), i, Cell::Form::kQuoted};
      }
      if (i < names().size() || !cell.text.empty()) row_.cells.push_back(cell);
    }
    is_empty_ = std::ranges::all_of(row_.cells, &std::string_view::empty, &Cell::text);
    if (is_empty_ || !row_.fault.empty()) return;
    if (const Cell& last = row_.cells.back(); last.column >= names().size()) {
      row_.fault = fmt::format(
          "column {} holds {}, but the header has {} columns; put quotes around a cell that holds "
          "the separator",
          last.column + 1, Quote(last.text), names().size());
    } else if (record.size() < fewest_cells_) {
      row_.fault = fmt::format(
          "the row ends before column {}; if its last cells are meant to be empty, pass "
          "--short-rows",
          Quote(names()[record.size()]));
    } else if (RepeatsHeader()) {
      row_.fault = "this is the header again, as where files were joined; remove it";
    }
  }

  // A lone cell may be a value that happens to be the column's name.
  bool RepeatsHeader() const {
    const auto is_name = [&](const Cell& cell) {
      return cell.text == names()[cell.column] && cell.form == Cell::Form::kBare;
    };
    return std::ranges::all_of(row_.cells, is_name) && row_.cells.size() > 1 &&
           row_.cells.size() >= opening_.named_columns;
  }

  LineReader& lines_;
  const Opening opening_;
  const bool has_quotes_;
  std::size_t fewest_cells_ = 0;
  std::optional<CsvSplitter> record_;
  Row row_;
  bool is_empty_ = false;
};

}  // namespace

bool CanSeparate(char character) {
  return character != '"' && character != '\r' && character != '\n' && IsUtf8({&character, 1});
}

Result<CsvFile> OpenCsv(LineReader& lines, const CsvOptions& options) {
  SHEAF_ASSIGN(const Opening opening, FindOpening(lines, options));
  if (opening.names.empty()) {
    return Invalid("has no header; its first row should name the columns, like id,name");
  }
  if (opening.names.size() > limits::kImportColumns) {
    return Invalid("has {} columns, and the limit is {}", opening.names.size(),
                   limits::kImportColumns);
  }
  return CsvFile{std::make_unique<CsvRows>(lines, opening, options), opening.separator,
                 opening.title_rows, opening.header_line};
}

}  // namespace sheaf::cli
