#include "import/report.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"
#include "import/json_cells.h"
#include "terminal/suggest.h"

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;

// A partition pays for itself at tens of thousands of rows.
constexpr std::int64_t kTinyPartitionRows = 1000;

void RemarkOnText(const Layout& layout, std::size_t index, const ColumnStats& stats) {
  const Column& column = layout.columns[index];
  const auto remark = [&](std::string_view message) {
    terminal::PrintNotice(fmt::format("column {} {}", Quote(column.name), message));
  };
  if (column.type_source != Column::Source::kCells || layout.states_types) return;
  if (const ColumnStats::Example& marker = stats.first(Trait::kNullWord);
      marker.line != 0 && !column.drops_bare_markers) {
    remark(
        fmt::format("is text, so {} on line {} stays text; to leave such cells empty, pass "
                    "--null {}",
                    Quote(marker.text), marker.line, terminal::ShellWord(marker.text)));
  }
  const ColumnStats::Example& text = stats.first(Kind::kText);
  if (BlobStore blobs;
      !layout.is_json && !layout.has_v3io_types && StartsLikeJson(text.text) &&
      (text.text.size() == limits::kNameBytes || ParseJsonCell(text.text, blobs))) {
    remark(fmt::format("is text, like {} on line {}; to store its cells as JSON, pass --type {}",
                       Quote(text.text), text.line, terminal::ShellWord(column.name + "=json")));
  }
  // A number counts as text only if it is in quotes.
  if (const Kind kind = ReadText(text.text, {}).kind;
      (kind == Kind::kLong || kind == Kind::kDouble || kind == Kind::kTime) &&
      stats.count(Kind::kText) == stats.values()) {
    remark(fmt::format(
        "is text, because {} on line {} is in quotes; if it should not be, pass --type {}",
        Quote(text.text), text.line,
        terminal::ShellWord(column.name + (kind == Kind::kLong     ? "=long"
                                           : kind == Kind::kDouble ? "=double"
                                                                   : "=timestamp"))));
  }
  const auto is_half = [&](std::int64_t count) { return count > 0 && count * 2 >= stats.values(); };
  const std::int64_t numbers =
      stats.count(Kind::kLong) + stats.count(Kind::kDouble) + stats.count(Kind::kAdorned);
  const bool is_numeric = is_half(numbers);
  if (!is_numeric && !is_half(stats.count(Kind::kDate) + stats.count(Kind::kTime))) return;
  for (const Kind kind : {Kind::kText, Kind::kIdentifier, Kind::kAdorned}) {
    if (stats.count(kind) == 0) continue;
    const std::string_view type = is_numeric                     ? "double"
                                  : stats.count(Kind::kTime) > 0 ? "timestamp"
                                                                 : "date";
    remark(fmt::format("is text, because of {} on line {}; if it should not be, pass --type {}",
                       Quote(stats.first(kind).text), stats.first(kind).line,
                       terminal::ShellWord(fmt::format("{}={}", column.name, type))));
    return;
  }
  if (index == layout.key && stats.count(Kind::kDouble) > 0) {
    remark(fmt::format(
        "is the key, so {} on line {} stays text; if its values are whole numbers, pass --type {}",
        Quote(stats.first(Kind::kDouble).text), stats.first(Kind::kDouble).line,
        terminal::ShellWord(column.name + "=long")));
  }
}

// Says why a column of numbers or other plain values has a type that one would not expect.
void RemarkOnWideType(const Column& column, const ColumnStats& stats) {
  const auto example = [&](auto fact) {
    return fmt::format("{} on line {}", Quote(stats.first(fact).text), stats.first(fact).line);
  };
  if (column.type == FieldType::kDecimal && !stats.has(Trait::kMarkedDecimal)) {
    terminal::PrintNotice(fmt::format("column {} is decimal, as a double would change {}",
                                      Quote(column.name), example(Trait::kPastDouble)));
  }
  if (column.type == FieldType::kJson && !column.keeps_values && stats.has(Kind::kText) &&
      stats.has(Trait::kLiteral)) {
    terminal::PrintNotice(fmt::format("column {} is json, as it holds both {} and the string {}",
                                      Quote(column.name), example(Trait::kLiteral),
                                      example(Kind::kText)));
  }
}

}  // namespace

void ReportProfile(const FileProfile& profile) {
  const Layout& layout = profile.layout;
  bool has_decimal_comma = false;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    const ColumnStats& stats = profile.column_stats[i];
    has_decimal_comma |= column.holds_numbers() && column.notation.decimal_mark == ',';
    const bool makes_text =
        column.keeps_values ? layout.has_v3io_types : column.type == FieldType::kString;
    if (makes_text && stats.has(Trait::kNested)) {
      terminal::PrintNotice(fmt::format(
          "column {} holds arrays or objects, which are stored as JSON text", Quote(column.name)));
    }
    if (column.type == FieldType::kString && column.name != kItemNameColumn) {
      RemarkOnText(layout, i, stats);
    }
    if (column.type_source == Column::Source::kCells) RemarkOnWideType(column, stats);
  }
  if (has_decimal_comma) terminal::PrintNotice("numbers are read with a decimal comma");
  if (profile.totals_line != 0) {
    terminal::PrintNotice(
        fmt::format("line {} looks like a row of totals, and counts as a row like any other",
                    profile.totals_line));
  }
  if (profile.partitions > 1 && profile.good_rows / profile.partitions < kTinyPartitionRows) {
    terminal::PrintNotice(fmt::format(
        "{}{} hold {} each, on average. Queries are fastest with tens of thousands of rows in "
        "each; partition by fewer or coarser columns, or by none",
        profile.has_more_partitions ? "at least " : "",
        terminal::Counted(profile.partitions, "partition"),
        (profile.has_more_partitions ? "at most " : "") +
            terminal::Counted(profile.good_rows / profile.partitions, "row")));
  }
}

void ReportDuplicates(const Duplicates& duplicates, std::span<const std::string> names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto& [line, earlier_line] = duplicates.examples[i];
    terminal::PrintNotice(
        fmt::format("line {} repeats the key {} of line {}", line, Quote(names[i]), earlier_line));
  }
}

std::string DescribeLayout(const Layout& layout) {
  std::vector<std::string> columns;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    if (column.type == FieldType::kNull) continue;
    const bool is_partition = std::ranges::count(layout.partition_by, i) > 0;
    const char* const role = i == layout.key           ? ", key"
                             : i == layout.sorting_key ? ", sorting key"
                                                       : "";
    columns.push_back(fmt::format("{} ({}{}{})", column.name, NameOf(column.type), role,
                                  is_partition ? ", partition" : ""));
  }
  return "Columns: " + terminal::Joined(columns, ", ");
}

}  // namespace sheaf::importing
