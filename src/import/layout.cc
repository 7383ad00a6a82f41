#include "import/layout.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "import/notation.h"
#include "model/names.h"
#include "terminal/suggest.h"

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;
using table::FieldType;
using Names = std::vector<std::string>;

// In the order of ColumnType.
constexpr std::pair<std::string_view, FieldType> kTypes[] = {
    {"empty", FieldType::kNull},      {"string", FieldType::kString},
    {"long", FieldType::kLong},       {"double", FieldType::kDouble},
    {"boolean", FieldType::kBoolean}, {"timestamp", FieldType::kTimestamp},
    {"date", FieldType::kString},     {"any", FieldType::kNull}};

// Where four values in five are of one type, the others are likelier mistakes than proof that the
// column is text, and are reported.
ColumnType TypeOfCells(const ColumnStats& stats, const LayoutSpec& spec) {
  // However many, "" and "NA" may stand for missing values, so they are reported too.
  const std::int64_t values = stats.values() - stats.count(Trait::kQuotedMarker);
  const auto is_most = [&](std::int64_t count) { return count > 0 && count * 5 >= values * 4; };
  if (stats.values() == 0) {
    const std::int64_t nulls = spec.quotes_all_text ? stats.count(Trait::kNullWord) : 0;
    return stats.count(Kind::kMarker) > nulls ? ColumnType::kString : ColumnType::kEmpty;
  }
  std::int64_t numbers = stats.count(Kind::kLong) + stats.count(Kind::kDouble);
  // Where a flag gives the decimal mark, what has the other is text.
  if (spec.decimal_mark) {
    numbers -= stats.count(spec.decimal_mark == '.' ? Clue::kDecimalComma : Clue::kDecimalPoint);
  }
  if (numbers > 0 && stats.count(Kind::kIdentifier) == 0 &&
      is_most(numbers + stats.count(Kind::kAdorned))) {
    return stats.count(Kind::kDouble) > 0 ? ColumnType::kDouble : ColumnType::kLong;
  }
  if (is_most(stats.count(Kind::kDate) + stats.count(Kind::kTime))) {
    return stats.count(Kind::kTime) > 0 ? ColumnType::kTimestamp : ColumnType::kDate;
  }
  return is_most(stats.count(Kind::kBool)) ? ColumnType::kBoolean : ColumnType::kString;
}

// As a number, the key 1.10 would be the key 1.1, and 1 the key 1.0.
bool IsKeyOfDoubles(const ColumnStats& stats) {
  return stats.count(Trait::kLiteral) == stats.values() ||
         (stats.count(Kind::kDouble) == stats.values() && !stats.has(Trait::kRespelt));
}

// A column that names items or partitions is not widened: as a double, it is spelled differently.
ColumnType TypeInTable(FieldType stored, const ColumnStats& stats, bool is_in_paths) {
  switch (stored) {
    case FieldType::kLong:
      return stats.has(Trait::kFraction) && !is_in_paths ? ColumnType::kDouble : ColumnType::kLong;
    case FieldType::kDouble: return ColumnType::kDouble;
    case FieldType::kBoolean: return ColumnType::kBoolean;
    case FieldType::kTimestamp: return ColumnType::kTimestamp;
    default: return ColumnType::kString;
  }
}

// After --rename, and with a name for each unnamed column.
Names Renamed(const Names& names, const LayoutSpec& spec) {
  Names given = names;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].empty()) given[i] = fmt::format("column{}", i + 1);
  }
  Names renamed = given;
  for (const auto& [from, to] : spec.renames) {
    if (const auto index = terminal::FindNormalized(given, from)) renamed[*index] = to;
  }
  return renamed;
}

// The file's "Order ID" is the table's "order_id", unless the file has that too.
void AdoptSpellings(Names& names, const table::Schema& schema) {
  std::map<std::string, std::size_t> unmatched;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (schema.Find(names[i]) == nullptr) unmatched.emplace(terminal::NormalizedName(names[i]), i);
  }
  for (const table::Field& field : schema.fields) {
    const auto match = unmatched.find(terminal::NormalizedName(field.name));
    if (match != unmatched.end() && std::ranges::find(names, field.name) == names.end()) {
      names[match->second] = field.name;
      unmatched.erase(match);
    }
  }
}

Result<std::size_t> ColumnFor(std::string_view purpose, const Names& names, std::string_view name,
                              std::string_view remedy = "") {
  if (const auto index = terminal::FindNormalized(names, name)) return *index;
  return Invalid("has no column {} for {}{}{}", Quote(name), purpose,
                 terminal::Alternatives(name, names), terminal::Nearest(name, names) ? "" : remedy);
}

// Advice on what may have kept the file's columns from being recognised.
std::string_view RemedyForMissingKey(const Names& names, const LayoutSpec& spec) {
  if (spec.separator == 0) {
    return ". Each object is one row; if the rows are an array within an object, import that "
           "array alone";
  }
  if (names.size() == 1) return ". If that is several, pass the file's separator with --separator";
  return ". If the file has no header, name its columns with --header; if those are a title, "
         "remove it";
}

Status FindKeys(const Names& names, const LayoutSpec& spec, Layout& layout) {
  const std::string_view key = spec.key.empty() ? kItemNameColumn : spec.key;
  if (spec.key.empty() && std::ranges::count(names, key) == 0) {
    return Invalid("needs --key, to say which column identifies a row{}",
                   terminal::Alternatives("", names));
  }
  SHEAF_ASSIGN(layout.key, ColumnFor("the key", names, key, RemedyForMissingKey(names, spec)));
  if (!spec.sorting_key.empty()) {
    SHEAF_ASSIGN(layout.sorting_key, ColumnFor("the sorting key", names, spec.sorting_key));
  }
  if (layout.sorting_key == layout.key) {
    return Invalid("column {} cannot be both keys; leave out --sorting-key", Quote(spec.key));
  }
  for (const std::string& name : spec.partition_by) {
    SHEAF_ASSIGN(const std::size_t index, ColumnFor("the partitions", names, name));
    if (std::ranges::count(layout.partition_by, index) > 0) {
      return Invalid("--partition names column {} twice", Quote(name));
    }
    layout.partition_by.push_back(index);
  }
  return {};
}

Status CheckColumnNames(const Layout& layout) {
  std::map<std::string_view, std::size_t> seen;
  for (std::size_t i = 0; i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    if (column.type == ColumnType::kEmpty || (i == layout.key && layout.is_by_name())) continue;
    if (const Status valid = CheckWritableAttribute(column.name); !valid) {
      return Invalid("column {}: {}. Pass --rename {}", i + 1, valid.error().detail,
                     terminal::ShellWord(column.name + "=NEW_NAME"));
    }
    if (const auto [other, is_new] = seen.emplace(column.name, i); !is_new) {
      return Invalid("columns {} and {} are both named {}; pass --rename {} to rename the first",
                     other->second + 1, i + 1, Quote(column.name),
                     terminal::ShellWord(column.name + "=NEW_NAME"));
    }
  }
  return {};
}

// Decides everything about a column, except what --type and --round override.
Column DecideColumn(Column column, std::size_t index, const Layout& layout,
                    const ColumnStats& stats, const LayoutSpec& spec, const table::Schema& stored) {
  const bool is_in_paths = layout.IsInPaths(index);
  column.type = TypeOfCells(stats, spec);
  column.drops_bare_markers = spec.quotes_all_text && !stats.has(Trait::kBareText);
  if (layout.is_by_name()) {
    column.type = index == layout.key ? ColumnType::kString : ColumnType::kAny;
    return column;
  }
  if (index == layout.key && column.type == ColumnType::kDouble && !IsKeyOfDoubles(stats)) {
    column.type = ColumnType::kString;
  }
  if (column.type == ColumnType::kEmpty && is_in_paths) column.type = ColumnType::kString;
  const table::Field* const field = stored.Find(column.name);
  if (field == nullptr || field->type == FieldType::kNull) return column;
  column.is_typed_in_table = field->type != FieldType::kString;
  // A schema does not say which of its strings are dates, so the cells still do.
  if (column.type == ColumnType::kDate && !column.is_typed_in_table &&
      !spec.text_columns.contains(column.name)) {
    return column;
  }
  column.type = TypeInTable(field->type, stats, is_in_paths);
  column.type_source = Column::Source::kSchema;
  return column;
}

}  // namespace

std::string_view NameOf(ColumnType type) { return kTypes[static_cast<std::size_t>(type)].first; }

Result<ColumnType> ParseColumnType(std::string_view name) {
  for (std::size_t i = 1; i < static_cast<std::size_t>(ColumnType::kAny); ++i) {
    if (EqualsIgnoringCase(name, kTypes[i].first)) return static_cast<ColumnType>(i);
  }
  return Invalid("{} is not a type; use string, long, double, boolean, timestamp or date",
                 Quote(name));
}

bool Layout::IsInPaths(std::size_t column) const {
  return column == key || column == sorting_key || std::ranges::count(partition_by, column) > 0;
}

table::Schema Layout::ToSchema() const {
  table::Schema schema{.key = columns[key].name, .buckets = buckets};
  if (sorting_key) schema.sorting_key = columns[*sorting_key].name;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].type == ColumnType::kEmpty) continue;
    schema.fields.push_back({.name = columns[i].name,
                             .type = kTypes[static_cast<std::size_t>(columns[i].type)].second,
                             .nullable = i != key && i != sorting_key});
  }
  return schema;
}

Names Layout::PartitionNames() const {
  Names names;
  for (const std::size_t column : partition_by) names.push_back(columns[column].name);
  return names;
}

Result<Layout> DecideLayout(const Names& names, const std::vector<ColumnStats>& column_stats,
                            const LayoutSpec& spec, const StoredTable& table) {
  const table::Schema stored = table.schema.value_or(table::Schema());
  Names final_names = Renamed(names, spec);
  AdoptSpellings(final_names, stored);
  Layout layout{.buckets = stored.buckets};
  SHEAF_TRY(FindKeys(final_names, spec, layout));

  const Names given_names = Renamed(names, {});
  for (std::size_t i = 0; i < names.size(); ++i) {
    layout.columns.push_back({.name = final_names[i], .given_name = given_names[i]});
  }
  if (layout.is_by_name() && (table.schema || layout.sorting_key || !layout.partition_by.empty())) {
    return Invalid(
        "names its items in the column __name, which is for a table without a schema, sorting key "
        "or partitions. To make that a column like any other, pass --rename __name=NEW_NAME");
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    layout.columns[i] = DecideColumn(layout.columns[i], i, layout, column_stats[i], spec, stored);
  }
  for (const std::string& name : spec.rounded) {
    if (const auto index = terminal::FindNormalized(final_names, name))
      layout.columns[*index].may_round = true;
  }
  for (const auto& [name, type] : spec.types) {
    if (const auto index = terminal::FindNormalized(final_names, name)) {
      layout.columns[*index].type = type;
      layout.columns[*index].type_source = Column::Source::kFlag;
    }
  }
  if (layout.is_by_name()) layout.columns[layout.key].type = ColumnType::kString;
  SHEAF_TRY(CheckColumnNames(layout));
  DecideNotation(column_stats, spec, layout);
  return layout;
}

Status CheckFitsTable(const Layout& layout, PathView table, const StoredTable& stored) {
  const auto refuse = [&](std::string_view cause) {
    return Invalid("does not fit the table {}: {}. Leave out the flag, or import into a new table",
                   table.text(), cause);
  };
  if (stored.schema) {
    const Result<table::Schema> merged = table::Merged(*stored.schema, layout.ToSchema());
    if (!merged) return refuse(merged.error().detail);
  }
  if (!stored.partition_by.empty() && stored.partition_by != layout.PartitionNames()) {
    return refuse("it is partitioned by " + terminal::Joined(stored.partition_by, ","));
  }
  return {};
}

Status CheckNamedColumns(const Names& names, const LayoutSpec& spec) {
  for (const auto& [from, to] : spec.renames) {
    SHEAF_TRY(ColumnFor("--rename", Renamed(names, {}), from));
  }
  for (const auto& [name, type] : spec.types) {
    SHEAF_TRY(ColumnFor("--type", Renamed(names, spec), name));
  }
  for (const std::string& name : spec.rounded) {
    SHEAF_TRY(ColumnFor("--round", Renamed(names, spec), name));
  }
  return {};
}

std::string HowToKeepText(const Layout& layout, std::size_t column) {
  const std::string& name = layout.columns[column].name;
  const auto as_text = [](const std::string& named) {
    return terminal::ShellWord(named + "=string");
  };
  if (!layout.columns[column].is_typed_in_table) return "pass --type " + as_text(name);
  const std::string reimport =
      fmt::format("import all the table's files into a new table with --type {}", as_text(name));
  if (layout.IsInPaths(column)) return reimport;
  std::string spare = name + "_text";
  while (std::ranges::count(layout.columns, spare, &Column::name) > 0) spare += "_text";
  return fmt::format("pass --rename {} --type {} to keep the cells in a new column, or {}",
                     terminal::ShellWord(layout.columns[column].given_name + "=" + spare),
                     as_text(spare), reimport);
}

}  // namespace sheaf::importing
