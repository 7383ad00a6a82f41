#include "import/notation.h"

#include <algorithm>

#include "base/text.h"
#include "terminal/suggest.h"

namespace sheaf::importing {
namespace {

using Clue = Reading::Clue;
using Ambiguity = Cell::Ambiguity;

// Text that only looks like a number or a date says nothing of how the file writes those.
std::int64_t CountClues(Clue clue, const Layout& layout,
                        const std::vector<ColumnStats>& column_stats) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < column_stats.size(); ++i) {
    const Column& column = layout.columns[i];
    if (clue >= Clue::kDayFirst ? column.holds_times() : column.holds_numbers()) {
      count += column_stats[i].count(clue);
    }
  }
  return count;
}

class AmbiguityCheck {
 public:
  AmbiguityCheck(const Layout& layout, const std::vector<ColumnStats>& column_stats,
                 const LayoutSpec& spec)
      : layout_(layout), column_stats_(column_stats), spec_(spec) {}

  // An earlier question's answer may settle the later ones.
  Status Run() {
    for (const auto check : {&AmbiguityCheck::CheckCopyText, &AmbiguityCheck::CheckBlanks,
                             &AmbiguityCheck::CheckGuards, &AmbiguityCheck::CheckQuotes,
                             &AmbiguityCheck::CheckJsonTypes, &AmbiguityCheck::CheckLoneCommas,
                             &AmbiguityCheck::CheckThousands, &AmbiguityCheck::CheckDateOrder}) {
      for (index_ = 0; index_ < column_stats_.size(); ++index_) SHEAF_TRY((this->*check)());
    }
    return {};
  }

 private:
  const Column& column() const { return layout_.columns[index_]; }
  const ColumnStats& stats() const { return column_stats_[index_]; }
  bool is_inferred() const { return column().type_source == Column::Source::kCells; }
  bool keeps_text() const { return column().type == FieldType::kString || column().keeps_values; }
  bool FileHas(Clue clue) const { return CountClues(clue, layout_, column_stats_) > 0; }

  // Fails if the column has a cell with this fact.
  Status Refuse(auto fact, std::string_view ambiguity) const {
    if (!stats().has(fact)) return {};
    const ColumnStats::Example& example = stats().first(fact);
    return Invalid("line {}, column {}: {} {}", example.line, Quote(column().name),
                   Quote(example.text), ambiguity);
  }

  Status RefuseOrKeep(auto fact, std::string_view ambiguity) const {
    return Refuse(fact,
                  fmt::format("{}. If it is text, {}", ambiguity, HowToKeepText(layout_, index_)));
  }

  Status CheckCopyText() const {
    constexpr std::string_view kRemedy =
        "Pass --format postgres if PostgreSQL's COPY wrote the file as text, or else --format tsv";
    SHEAF_TRY(Refuse(Ambiguity::kCopyQuotes,
                     fmt::format("is in quotes, which may be part of the text. {}", kRemedy)));
    if (!keeps_text()) return {};
    return Refuse(Ambiguity::kCopyEscape,
                  fmt::format("has a backslash, which may be an escape. {}", kRemedy));
  }

  Status CheckBlanks() const {
    if (!keeps_text()) return {};
    return Refuse(Ambiguity::kBlanks,
                  "has blanks around it. Pass --blanks keep if they are part of the text, or "
                  "--blanks trim if they are padding");
  }

  Status CheckGuards() const {
    return Refuse(
        Ambiguity::kGuard,
        R"(has an apostrophe before it or ="" around it. Pass --guards keep if that is part of )"
        "the text, or --guards strip if it only keeps a spreadsheet from running the cell");
  }

  // A file with quotes around every cell may be one of text alone, as R writes it.
  Status CheckQuotes() const {
    if (column().holds_numbers() && is_inferred() && stats().has(Trait::kRespelt)) {
      return RefuseOrKeep(
          Trait::kRespelt,
          fmt::format(
              "may be text, as every cell is in quotes. If it is a number, pass --type {}",
              terminal::ShellWord(fmt::format("{}={}", column().name, NameOf(column().type)))));
    }
    if (!stats().has(Ambiguity::kEmptyQuotes)) return {};
    const bool quotes_other_types = std::ranges::any_of(layout_.columns, [](const Column& other) {
      return other.holds_numbers() || other.type == FieldType::kBoolean;
    });
    if (quotes_other_types) return {};
    return Refuse(Ambiguity::kEmptyQuotes,
                  "may be an empty text or no value, as every cell is in quotes. Pass "
                  "--quoted-text for the first, or --null '' for the second");
  }

  Status CheckJsonTypes() const {
    if (!is_inferred()) return {};
    if (index_ == layout_.key && column().type != FieldType::kBinary) {
      SHEAF_TRY(Refuse(Trait::kNested,
                       "is an array or an object, and no key. Each of the file's objects should be "
                       "one row, as pandas writes them with orient='records'. If it is DynamoDB's "
                       "JSON, pass --format dynamodb"));
    }
    if (column().type != FieldType::kString || !stats().has(Trait::kLiteral)) return {};
    // Integers are text if one is past 64 bits, as they are then ids.
    if (stats().count(Reading::Kind::kLong) + stats().count(Reading::Kind::kIdentifier) ==
        stats().values()) {
      return {};
    }
    return Refuse(Trait::kLiteral,
                  "is no string, but no other type holds all of the column. To store each value "
                  "as it is spelt, " +
                      HowToKeepText(layout_, index_));
  }

  // Only beside semicolons is a decimal comma taken for granted.
  Status CheckLoneCommas() const {
    if (spec_.decimal_mark || !column().holds_numbers() || !is_inferred() ||
        !stats().has(Clue::kDecimalComma) || column().notation.decimal_mark != ',' ||
        spec_.separator == ';' || FileHas(Clue::kGroupedComma)) {
      return {};
    }
    if (std::ranges::any_of(column_stats_,
                            [](const ColumnStats& any) { return any.has(Trait::kNoList); })) {
      return {};
    }
    return RefuseOrKeep(Clue::kDecimalComma,
                        "may be a number or a list. If it is a number, pass --decimal comma");
  }

  // A wrong guess is off by a factor of a thousand. So a cell like 1,5 or 1.5, which may be a list
  // or a version, settles only the marks of its own column and those that the separator suggests.
  Status CheckThousands() const {
    if (spec_.decimal_mark || !column().holds_numbers() ||
        (!stats().has(Clue::kUnsurePoint) && !stats().has(Clue::kUnsureComma))) {
      return {};
    }
    const bool has_comma = column().notation.decimal_mark == ',';
    if (FileHas(has_comma ? Clue::kGroupedComma : Clue::kGroupedPoint)) return {};
    const char separator = spec_.separator;
    const bool point_is_sure =
        !has_comma && (stats().has(Clue::kDecimalPoint) ||
                       (separator != ';' && !stats().has(Clue::kDecimalComma)));
    const bool comma_is_sure = has_comma ? separator == ';' || stats().has(Clue::kDecimalComma)
                                         : separator == ',' && FileHas(Clue::kDecimalPoint) &&
                                               !FileHas(Clue::kDecimalComma);
    constexpr std::string_view kDoubt =
        "may hold a decimal mark or a thousands separator. Pass --decimal point or --decimal comma";
    if (!comma_is_sure) SHEAF_TRY(RefuseOrKeep(Clue::kUnsureComma, kDoubt));
    return point_is_sure ? Status() : RefuseOrKeep(Clue::kUnsurePoint, kDoubt);
  }

  Status CheckDateOrder() const {
    if (spec_.date_order || !column().holds_times()) return {};
    constexpr std::string_view kRemedy = "--date-order dmy or --date-order mdy";
    SHEAF_TRY(RefuseOrKeep(
        Trait::kShortYear,
        fmt::format("may be a date that ends with its year. If so, pass {}", kRemedy)));
    if (stats().has(Clue::kDayFirst) || stats().has(Clue::kMonthFirst)) return {};
    const std::string ambiguity =
        fmt::format("may start with the day or the month. Pass {}", kRemedy);
    const bool has_month_first = FileHas(Clue::kMonthFirst);
    if (has_month_first) SHEAF_TRY(RefuseOrKeep(Clue::kUnsureDotted, ambiguity));
    if (has_month_first != FileHas(Clue::kDayFirst)) return {};
    return RefuseOrKeep(Clue::kUnsureOrder, ambiguity);
  }

  const Layout& layout_;
  const std::vector<ColumnStats>& column_stats_;
  const LayoutSpec& spec_;
  // The column that is being checked.
  std::size_t index_ = 0;
};

}  // namespace

void DecideNotation(const std::vector<ColumnStats>& column_stats, const LayoutSpec& spec,
                    Layout& layout) {
  const auto count = [&](Clue clue) { return CountClues(clue, layout, column_stats); };
  const bool has_comma = count(Clue::kDecimalComma) + count(Clue::kGroupedComma) >
                         count(Clue::kDecimalPoint) + count(Clue::kGroupedPoint);
  const bool file_has_month_first = count(Clue::kMonthFirst) > count(Clue::kDayFirst);
  for (std::size_t i = 0; i < column_stats.size(); ++i) {
    const std::int64_t days = column_stats[i].count(Clue::kDayFirst);
    const std::int64_t months = column_stats[i].count(Clue::kMonthFirst);
    const bool has_month_first = days + months > 0 ? months > days : file_has_month_first;
    Column& column = layout.columns[i];
    column.notation = {
        .decimal_mark = spec.decimal_mark.value_or(has_comma ? ',' : '.'),
        .date_order = spec.date_order.value_or(has_month_first ? DateOrder::kMonthFirst
                                                               : DateOrder::kDayFirst),
        .expects_dates = column.holds_times() && column.type_source != Column::Source::kCells};
  }
}

Status CheckNothingIsAmbiguous(const Layout& layout, const std::vector<ColumnStats>& column_stats,
                               const LayoutSpec& spec) {
  return AmbiguityCheck(layout, column_stats, spec).Run();
}

}  // namespace sheaf::importing
