#include "import/report.h"

#include <algorithm>

#include "base/text.h"
#include "terminal/suggest.h"

namespace sheaf::cli {
namespace {

using Kind = Reading::Kind;

// A partition pays for itself at tens of thousands of rows.
constexpr std::int64_t kTinyPartitionRows = 1000;

void RemarkOnText(const Column& column, const Tally& tally, bool is_key) {
  const auto remark = [&](std::string_view message) {
    Remark(fmt::format("column {} {}", Quote(column.name), message));
  };
  if (column.type_source != Column::Source::kCells) return;
  if (const Tally::Example& marker = tally.first(Trait::kNullWord);
      marker.line != 0 && !column.drops_bare_markers) {
    remark(
        fmt::format("is text, so {} on line {} stays text; to leave such cells empty, pass "
                    "--null {}",
                    Quote(marker.text), marker.line, ShellWord(marker.text)));
  }
  // A number counts as text only if it is in quotes.
  const Tally::Example& text = tally.first(Kind::kText);
  if (const Kind kind = ReadText(text.text, {}).kind;
      (kind == Kind::kLong || kind == Kind::kDouble || kind == Kind::kTime) &&
      tally.count(Kind::kText) == tally.values()) {
    remark(fmt::format(
        "is text, because {} on line {} is in quotes; if it should not be, pass --type {}",
        Quote(text.text), text.line,
        ShellWord(column.name + (kind == Kind::kLong     ? "=long"
                                 : kind == Kind::kDouble ? "=double"
                                                         : "=timestamp"))));
  }
  const auto is_half = [&](std::int64_t count) { return count > 0 && count * 2 >= tally.values(); };
  const std::int64_t numbers =
      tally.count(Kind::kLong) + tally.count(Kind::kDouble) + tally.count(Kind::kAdorned);
  const bool is_numeric = is_half(numbers);
  if (!is_numeric && !is_half(tally.count(Kind::kDate) + tally.count(Kind::kTime))) return;
  for (const Kind kind : {Kind::kText, Kind::kIdentifier, Kind::kAdorned}) {
    if (tally.count(kind) == 0) continue;
    const std::string_view type = is_numeric                     ? "double"
                                  : tally.count(Kind::kTime) > 0 ? "timestamp"
                                                                 : "date";
    remark(fmt::format("is text, because of {} on line {}; if it should not be, pass --type {}",
                       Quote(tally.first(kind).text), tally.first(kind).line,
                       ShellWord(fmt::format("{}={}", column.name, type))));
    return;
  }
  if (is_key && tally.count(Kind::kDouble) > 0) {
    remark(fmt::format(
        "is the key, so {} on line {} stays text; if its values are whole numbers, pass --type {}",
        Quote(tally.first(Kind::kDouble).text), tally.first(Kind::kDouble).line,
        ShellWord(column.name + "=long")));
  }
}

}  // namespace

void RemarkOnSurvey(const Survey& survey) {
  const Layout& layout = survey.layout;
  bool has_decimal_comma = false;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    const Tally& tally = survey.tallies[i];
    has_decimal_comma |= column.holds_numbers() && column.notation.decimal_mark == ',';
    if (tally.has(Trait::kNested)) {
      Remark(fmt::format("column {} holds arrays or objects, which are stored as JSON text",
                         Quote(column.name)));
    }
    if (column.type == ColumnType::kString && column.name != kItemNameColumn) {
      RemarkOnText(column, tally, i == layout.key);
    }
  }
  if (has_decimal_comma) Remark("numbers are read with a decimal comma");
  if (survey.totals_line != 0) {
    Remark(fmt::format("line {} looks like a row of totals, and counts as a row like any other",
                       survey.totals_line));
  }
  if (survey.partitions > 1 && survey.good_rows / survey.partitions < kTinyPartitionRows) {
    Remark(fmt::format(
        "{}{} hold {} each, on average. Queries are fastest with tens of thousands of rows in "
        "each; partition by fewer or coarser columns, or by none",
        survey.has_more_partitions ? "at least " : "", Counted(survey.partitions, "partition"),
        (survey.has_more_partitions ? "at most " : "") +
            Counted(survey.good_rows / survey.partitions, "row")));
  }
}

void RemarkOnRepeats(const Repeats& repeats, std::span<const std::string> names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto& [line, earlier_line] = repeats.examples[i];
    Remark(
        fmt::format("line {} repeats the key {} of line {}", line, Quote(names[i]), earlier_line));
  }
}

std::string DescribeLayout(const Layout& layout) {
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    if (column.type == ColumnType::kEmpty) continue;
    const bool is_partition = std::ranges::count(layout.partition_by, i) > 0;
    const char* const role = i == layout.key           ? ", key"
                             : i == layout.sorting_key ? ", sorting key"
                                                       : "";
    columns.push_back(fmt::format("{} ({}{}{})", column.name, NameOf(column.type), role,
                                  is_partition ? ", partition" : ""));
  }
  return "Columns: " + Joined(columns, ", ");
}

}  // namespace sheaf::cli
