#include "import/csv_header.h"

#include <algorithm>

#include "base/text.h"
#include "import/csv_splitter.h"
#include "import/csv_text.h"
#include "import/reading.h"
#include "terminal/suggest.h"

namespace sheaf::cli {
namespace {

constexpr std::string_view kUsualSeparators = ",\t;|";
// How far down a header is sought.
constexpr int kMostTitleRows = 30;

// A name that wraps in its spreadsheet cell comes with a line break.
std::string Tidied(std::string_view name) {
  std::string tidy;
  for (const char c : Trim(name)) {
    const bool is_break = c == '\n' || c == '\r' || c == '\t';
    if (!is_break || !tidy.ends_with(' ')) tidy.push_back(is_break ? ' ' : c);
  }
  return tidy;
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
void ReadHeader(const CsvSplitter& record, const CsvOptions& options, Opening& opening) {
  // For each name that needs no quotes, whether it has them.
  std::vector<bool> quotes;
  bool has_bare_name = false;
  for (std::size_t i = 0; i < record.size(); ++i) {
    if (Trim(record.text(i)).empty()) continue;
    has_bare_name |= !record.is_quoted(i);
    if (!NeedsQuotes(record.text(i))) quotes.push_back(record.is_quoted(i));
  }
  opening.is_quoted = !has_bare_name && !quotes.empty();
  opening.announces_guards =
      quotes.size() > 1 && quotes[0] && std::count(quotes.begin(), quotes.end(), true) == 1;
  opening.is_padded = PadsEverySeparator(record.last_line(), opening.separator);
  opening.ends_in_line_feed_alone = record.last_line().find('\r') == std::string_view::npos;

  for (std::size_t i = 0; i < record.size(); ++i) {
    std::string_view text = record.text(i);
    if (IsGuarded(text) && options.strips_guards.value_or(true)) text.remove_prefix(1);
    // An export quotes a name to keep the spaces around it.
    const bool is_exact = record.is_quoted(i) && !opening.is_quoted &&
                          text.find_first_of("\n\r\t") == std::string_view::npos;
    const std::string& name = opening.names.emplace_back(is_exact ? text : Tidied(text));
    if (name.empty()) continue;
    ++opening.named_columns;
    opening.has_known_column |= LooseName(name) == LooseName(options.known_column);
  }
}

std::pair<bool, std::size_t> Rank(const Opening& opening) {
  return {opening.has_known_column, opening.named_columns};
}

bool HasValueForName(const Opening& opening) {
  return std::ranges::any_of(
      opening.names, [](const std::string& name) { return ReadText(name, {}).value.has_value(); });
}

// The header is the first row that names the known column. Failing that it is the widest, which
// serves to tell the user what the columns are.
Result<Opening> FindHeader(LineReader& lines, char separator, std::int64_t start_line,
                           const CsvOptions& options) {
  SHEAF_TRY(lines.RewindTo(start_line));
  CsvSplitter record(lines, separator, options.has_quotes, /*trims_blanks=*/true);
  Opening best{.separator = separator};
  std::vector<std::size_t> widths;
  for (int row = 0; row <= kMostTitleRows; ++row) {
    const Result<bool> found = record.Next();
    if (!found && best.names.empty()) return Fail(found.error());
    if (!found || !*found) break;
    if (!record.fault().empty()) continue;
    Opening opening{.separator = separator,
                    .title_rows = row,
                    .header_line = record.line(),
                    .last_line = lines.line_number()};
    ReadHeader(record, options, opening);
    // Data may happen to hold the name. It has values beside that, or rows of its shape above it.
    const bool may_be_data =
        HasValueForName(opening) || std::ranges::count(widths, opening.named_columns) > 1;
    widths.push_back(opening.named_columns);
    if (may_be_data && opening.named_columns <= best.named_columns) continue;
    if (Rank(opening) > Rank(best)) best = std::move(opening);
    // A lone cell may be a title that happens to be the column's name.
    if (best.has_known_column && best.named_columns > 1) break;
  }
  return best;
}

}  // namespace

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

  Result<Opening> best = FindHeader(lines, separators[0], start_line, options);
  for (const char separator : separators.substr(1)) {
    Result<Opening> other = FindHeader(lines, separator, start_line, options);
    if (other && Rank(*other) > Rank(best.value_or(Opening()))) best = std::move(other);
  }
  if (best && !options.header.empty()) {
    // The first row stands in for the header in showing how the file quotes.
    return Opening{.separator = best->separator,
                   .names = options.header,
                   .is_quoted = best->is_quoted,
                   .ends_in_line_feed_alone = best->ends_in_line_feed_alone,
                   .last_line = start_line};
  }
  return best;
}

}  // namespace sheaf::cli
