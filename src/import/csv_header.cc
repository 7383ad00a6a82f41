#include "import/csv_header.h"

#include <algorithm>

#include "base/text.h"
#include "import/csv_splitter.h"
#include "import/csv_text.h"
#include "import/reading.h"
#include "terminal/suggest.h"

namespace sheaf::importing {
namespace {

constexpr std::string_view kUsualSeparators = ",\t;|";
// How far down a header is sought.
constexpr int kMostTitleRows = 30;

// A name that wraps in its spreadsheet cell comes with a line break.
std::string WithoutLineBreaks(std::string_view name) {
  std::string one_line;
  for (const char c : Trim(name)) {
    const bool is_break = c == '\n' || c == '\r' || c == '\t';
    if (!is_break || !one_line.ends_with(' ')) one_line.push_back(is_break ? ' ' : c);
  }
  return one_line;
}

bool PadsEverySeparator(std::string_view line, char separator) {
  bool has_separator = false;
  for (std::size_t i = 1; i + 1 < line.size(); ++i) {
    if (line[i] != separator) continue;
    if (line[i - 1] != ' ' && line[i + 1] != ' ') return false;
    has_separator = true;
  }
  return has_separator;
}

// Fills in what `record` says if it is the header.
void ReadHeader(const CsvSplitter& record, const CsvOptions& options, CsvPreamble& preamble) {
  // For each name that needs no quotes, whether it has them.
  std::vector<bool> quotes;
  bool has_bare_name = false;
  for (std::size_t i = 0; i < record.size(); ++i) {
    if (Trim(record.text(i)).empty()) continue;
    has_bare_name |= !record.is_quoted(i);
    if (!NeedsQuotes(record.text(i))) quotes.push_back(record.is_quoted(i));
  }
  preamble.is_quoted = !has_bare_name && !quotes.empty();
  preamble.announces_guards =
      quotes.size() > 1 && quotes[0] && std::count(quotes.begin(), quotes.end(), true) == 1;
  preamble.is_padded = PadsEverySeparator(record.last_line(), preamble.separator);
  preamble.ends_in_line_feed_alone = record.last_line().find('\r') == std::string_view::npos;

  for (std::size_t i = 0; i < record.size(); ++i) {
    std::string_view text = record.text(i);
    if (IsGuarded(text) && options.strips_guards.value_or(true)) text.remove_prefix(1);
    // An export quotes a name to keep the spaces around it.
    const bool is_exact = record.is_quoted(i) && !preamble.is_quoted &&
                          text.find_first_of("\n\r\t") == std::string_view::npos;
    const std::string& name =
        preamble.names.emplace_back(is_exact ? text : WithoutLineBreaks(text));
    if (name.empty()) continue;
    ++preamble.named_columns;
    preamble.has_known_column |=
        terminal::NormalizedName(name) == terminal::NormalizedName(options.known_column);
  }
}

std::pair<bool, std::size_t> Rank(const CsvPreamble& preamble) {
  return {preamble.has_known_column, preamble.named_columns};
}

bool HasValueForName(const CsvPreamble& preamble) {
  return std::ranges::any_of(
      preamble.names, [](const std::string& name) { return ReadText(name, {}).value.has_value(); });
}

// The header is the first row that names the known column. Failing that it is the widest, which
// serves to tell the user what the columns are.
Result<CsvPreamble> FindHeader(LineReader& lines, char separator, std::int64_t start_line,
                               const CsvOptions& options) {
  SHEAF_TRY(lines.RewindTo(start_line));
  CsvSplitter record(lines, separator, options.has_quotes, /*trims_blanks=*/true);
  CsvPreamble best{.separator = separator};
  std::vector<std::size_t> widths;
  for (int row = 0; row <= kMostTitleRows; ++row) {
    const Result<bool> found = record.Next();
    if (!found && best.names.empty()) return Fail(found.error());
    if (!found || !*found) break;
    if (!record.fault().empty()) continue;
    CsvPreamble preamble{.separator = separator,
                         .title_rows = row,
                         .header_line = record.line(),
                         .last_line = lines.line_number()};
    ReadHeader(record, options, preamble);
    // Data may happen to hold the name. It has values beside that, or rows of its shape above it.
    const bool may_be_data =
        HasValueForName(preamble) || std::ranges::count(widths, preamble.named_columns) > 1;
    widths.push_back(preamble.named_columns);
    if (may_be_data && preamble.named_columns <= best.named_columns) continue;
    if (Rank(preamble) > Rank(best)) best = std::move(preamble);
    // A lone cell may be a title that happens to be the column's name.
    if (best.has_known_column && best.named_columns > 1) break;
  }
  return best;
}

}  // namespace

Result<CsvPreamble> FindPreamble(LineReader& lines, const CsvOptions& options) {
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

  Result<CsvPreamble> best = FindHeader(lines, separators[0], start_line, options);
  for (const char separator : separators.substr(1)) {
    Result<CsvPreamble> other = FindHeader(lines, separator, start_line, options);
    if (other && Rank(*other) > Rank(best.value_or(CsvPreamble()))) best = std::move(other);
  }
  if (best && !options.header.empty()) {
    // The first row stands in for the header in showing how the file quotes.
    return CsvPreamble{.separator = best->separator,
                       .names = options.header,
                       .is_quoted = best->is_quoted,
                       .ends_in_line_feed_alone = best->ends_in_line_feed_alone,
                       .last_line = start_line};
  }
  return best;
}

}  // namespace sheaf::importing
