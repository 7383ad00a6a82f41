#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "import/csv_header.h"
#include "import/csv_splitter.h"
#include "import/csv_text.h"
#include "import/reading.h"
#include "import/rows.h"

namespace sheaf::importing {
namespace {

using Form = Cell::Form;
using Ambiguity = Cell::Ambiguity;

constexpr std::string_view kCopyNull = "\\N";

// What a file's writer puts in quotes.
enum class Quoting : std::uint8_t {
  kWhereNeeded,  // Cells that hold the separator, and text that would pass for something else.
  kText,         // All text, as R does.
  kValues,       // Every cell that has a value.
  kEverything,
};

bool IsBlank(char c) { return c == ' ' || c == '\t'; }

// Programs write ="007" so that a spreadsheet keeps the zeros.
bool IsTextFormula(std::string_view cell) {
  return cell.starts_with("=\"") && cell.find('"', 2) == cell.size() - 1;
}

// Undoes the escapes of COPY's text format. False if `text` has one that COPY does not write.
bool AppendUnescaped(std::string& out, std::string_view text) {
  constexpr std::string_view kLetters = "bfnrtv\\";
  constexpr std::string_view kCharacters = "\b\f\n\r\t\v\\";
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      out.push_back(text[i]);
      continue;
    }
    const std::size_t escape = ++i < text.size() ? kLetters.find(text[i]) : std::string_view::npos;
    if (escape == std::string_view::npos) return false;
    out.push_back(kCharacters[escape]);
  }
  return true;
}

// A header in quotes leaves open whether numbers have them too, and one bare value settles it.
Result<Quoting> FindQuoting(LineReader& lines, const CsvPreamble& preamble,
                            const CsvOptions& options) {
  if (options.quotes_mark_text) return Quoting::kText;
  if (!preamble.is_quoted) return Quoting::kWhereNeeded;
  SHEAF_TRY(lines.RewindTo(preamble.last_line));
  CsvSplitter record(lines, preamble.separator, options.has_quotes, /*trims_blanks=*/true);
  Quoting quoting = Quoting::kEverything;
  while (true) {
    SHEAF_ASSIGN(const bool found, record.Next());
    if (!found) return quoting;
    // A bad row, such as a line of notes at the end, says nothing of the others.
    const bool is_short = record.size() < preamble.named_columns && !options.allows_short_rows;
    if (is_short || !record.fault().empty()) continue;
    bool has_value = false;
    bool has_bare_null = false;
    for (std::size_t i = 0; i < std::min(record.size(), preamble.names.size()); ++i) {
      const std::string_view text = record.text(i);
      has_value |= !text.empty();
      if (record.is_quoted(i) || preamble.names[i].empty()) continue;
      // R's word for no value tells as much as a number.
      if (text == "NA" || !IsMarker(text)) return Quoting::kText;
      has_bare_null = true;
    }
    if (has_value && has_bare_null) quoting = Quoting::kValues;
  }
}

class CsvRows final : public RowReader {
 public:
  CsvRows(LineReader& lines, CsvPreamble preamble, Quoting quoting, const CsvOptions& options)
      : lines_(lines),
        preamble_(std::move(preamble)),
        quoting_(quoting),
        options_(options),
        trims_blanks_(options.trims_blanks.value_or(preamble_.is_padded && !is_copy_text())),
        may_be_copy_text_(!options.is_copy_text && preamble_.separator == '\t' &&
                          quoting == Quoting::kWhereNeeded) {
    if (options.allows_short_rows) return;
    for (std::size_t i = 0; i < preamble_.names.size(); ++i) {
      if (!preamble_.names[i].empty()) fewest_cells_ = i + 1;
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
    record_.emplace(lines_, preamble_.separator, options_.has_quotes, trims_blanks_);
    return lines_.RewindTo(preamble_.last_line);
  }

  const std::vector<std::string>& names() const override { return preamble_.names; }

 private:
  bool is_copy_text() const { return options_.is_copy_text.value_or(false); }

  void Split(const CsvSplitter& record) {
    row_.line = record.line();
    row_.fault = record.fault();
    row_.cells.clear();
    if (is_copy_text()) {
      SplitCopyText(record);
    } else {
      SplitCsv(record);
    }
    is_empty_ = std::ranges::all_of(row_.cells, [](const Cell& cell) {
      return (cell.form == Form::kQuoted ? cell.text : Trim(cell.text)).empty();
    });
    if (is_empty_ || !row_.fault.empty()) return;
    if (const Cell& last = row_.cells.back(); last.column >= names().size()) {
      const bool has_padded_quote = std::ranges::any_of(row_.cells, [](const Cell& cell) {
        return cell.ambiguity == Ambiguity::kBlanks && Trim(cell.text).starts_with('"');
      });
      row_.fault =
          fmt::format("column {} holds {}, but the header has {} columns; {}", last.column + 1,
                      Quote(last.text), names().size(),
                      has_padded_quote ? "if blanks before a quote are padding, pass --blanks trim"
                                       : "put quotes around a cell that holds the separator");
    } else if (record.size() < fewest_cells_) {
      row_.fault = fmt::format(
          "the row ends before column {}; if its last cells are meant to be empty, pass "
          "--short-rows",
          Quote(names()[record.size()]));
    } else if (RepeatsHeader()) {
      row_.fault = "this is the header again, as where files were joined; remove it";
    }
  }

  void SplitCsv(const CsvSplitter& record) {
    for (std::uint32_t i = 0; i < record.size(); ++i) {
      if (record.text(i).empty() && !record.is_quoted(i)) continue;
      // Filled in place, since copying a cell that was just written stalls the processor.
      Cell& cell = row_.cells.emplace_back();
      cell.text = record.text(i);
      cell.column = i;
      if (record.is_quoted(i)) {
        ReadQuotes(cell);
      } else if (may_be_copy_text_ && HasCopyEscapes(cell.text)) {
        cell.ambiguity = Ambiguity::kCopyEscape;
      } else if ((IsBlank(cell.text.front()) || IsBlank(cell.text.back())) &&
                 !options_.trims_blanks) {
        cell.ambiguity = Ambiguity::kBlanks;
      }
      if (cell.text.starts_with('\'') || cell.text.starts_with('=')) {
        StripGuard(cell, record.is_quoted(i));
      }
      if (i >= names().size() && Trim(cell.text).empty()) row_.cells.pop_back();
    }
  }

  void ReadQuotes(Cell& cell) const {
    const auto holds = [&](std::string_view any) {
      return cell.text.find_first_of(any) != std::string_view::npos;
    };
    // Where text is always in quotes, pandas writes a missing number as "".
    const bool is_text = quoting_ == Quoting::kWhereNeeded
                             ? !HasForcedQuotes(cell.text, preamble_.separator)
                             : quoting_ == Quoting::kText && !cell.text.empty();
    cell.form = is_text ? Form::kQuoted : Form::kEnclosed;
    if (quoting_ == Quoting::kEverything && cell.text.empty())
      cell.ambiguity = Ambiguity::kEmptyQuotes;
    // A spreadsheet also quotes commas between tabs, but it ends its lines in another way.
    if (may_be_copy_text_ && preamble_.ends_in_line_feed_alone && !holds("\t\"\r\n")) {
      cell.ambiguity = Ambiguity::kCopyQuotes;
    }
  }

  bool HasCopyEscapes(std::string_view text) {
    unescaped_.clear();
    return text.find('\\') != std::string_view::npos &&
           (text == kCopyNull || AppendUnescaped(unescaped_, text));
  }

  void StripGuard(Cell& cell, bool is_quoted) const {
    if (!options_.strips_guards.value_or(true)) return;
    bool is_sure = false;
    if (IsTextFormula(cell.text)) {
      cell.text = cell.text.substr(2, cell.text.size() - 3);
      // A library that writes such a value puts it in quotes.
      is_sure = !is_quoted && options_.has_quotes && !may_be_copy_text_;
    } else if (IsGuarded(cell.text)) {
      // A header of one name cannot announce guards, so there the cell's needless quotes do.
      is_sure =
          is_quoted && (preamble_.announces_guards ||
                        (names().size() == 1 && !preamble_.is_quoted && !NeedsQuotes(cell.text)));
      cell.text.remove_prefix(1);
    } else {
      return;
    }
    cell.form = Form::kQuoted;
    if (!is_sure && !options_.strips_guards) cell.ambiguity = Ambiguity::kGuard;
  }

  // The format has one way to write no value, so an empty cell and NA are text.
  void SplitCopyText(const CsvSplitter& record) {
    unescaped_.clear();
    // The cells refer to it, so it must not move.
    unescaped_.reserve(record.last_line().size());
    for (std::uint32_t i = 0; i < record.size(); ++i) {
      if (record.text(i) == kCopyNull) continue;
      const std::size_t start = unescaped_.size();
      if (!AppendUnescaped(unescaped_, record.text(i))) {
        row_.fault = fmt::format(
            "column {} has a backslash that COPY would have doubled; if backslashes are ordinary "
            "text in this file, pass --format tsv",
            i + 1);
      }
      const std::string_view text = std::string_view(unescaped_).substr(start);
      const bool is_text = IsMarker(text) || Trim(text).size() != text.size();
      row_.cells.push_back({text, i, is_text ? Form::kQuoted : Form::kBare});
    }
  }

  // A lone cell may be a value that happens to be the column's name.
  bool RepeatsHeader() const {
    const auto is_name = [&](const Cell& cell) {
      return cell.text == names()[cell.column] &&
             (cell.form != Form::kQuoted || preamble_.is_quoted);
    };
    return std::ranges::all_of(row_.cells, is_name) && row_.cells.size() > 1 &&
           row_.cells.size() >= preamble_.named_columns;
  }

  LineReader& lines_;
  const CsvPreamble preamble_;
  const Quoting quoting_;
  const CsvOptions options_;
  const bool trims_blanks_;
  const bool may_be_copy_text_;
  std::size_t fewest_cells_ = 0;
  std::optional<CsvSplitter> record_;
  std::string unescaped_;
  Row row_;
  bool is_empty_ = false;
};

}  // namespace

bool CanSeparate(char character) {
  return character != '"' && character != '\r' && character != '\n' && IsUtf8({&character, 1});
}

Result<CsvFile> OpenCsv(LineReader& lines, const CsvOptions& options) {
  SHEAF_ASSIGN(const CsvPreamble preamble, FindPreamble(lines, options));
  if (preamble.names.empty()) {
    return Invalid("has no header; its first row should name the columns, like id,name");
  }
  if (preamble.names.size() > limits::kImportColumns) {
    return Invalid("has {} columns, and the limit is {}", preamble.names.size(),
                   limits::kImportColumns);
  }
  SHEAF_ASSIGN(const Quoting quoting, FindQuoting(lines, preamble, options));
  return CsvFile{.rows = std::make_unique<CsvRows>(lines, preamble, quoting, options),
                 .separator = preamble.separator,
                 .quotes_all_text = quoting != Quoting::kWhereNeeded,
                 .title_rows = preamble.title_rows,
                 .header_line = preamble.header_line};
}

}  // namespace sheaf::importing
