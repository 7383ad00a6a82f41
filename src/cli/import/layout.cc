#include "cli/import/layout.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/limits.h"
#include "base/text.h"
#include "cli/tables/suggest.h"
#include "model/names.h"

namespace sheaf::cli {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;
using query::FieldType;
using Names = std::vector<std::string>;

constexpr std::string_view kKey = "the key";

// In the order of ColumnType.
constexpr std::pair<std::string_view, FieldType> kTypes[] = {
    {"empty", FieldType::kNull},      {"string", FieldType::kString},
    {"long", FieldType::kLong},       {"double", FieldType::kDouble},
    {"boolean", FieldType::kBoolean}, {"timestamp", FieldType::kTimestamp},
    {"date", FieldType::kString}};

bool IsNumber(ColumnType type) { return type == ColumnType::kLong || type == ColumnType::kDouble; }
bool IsTime(ColumnType type) { return type == ColumnType::kDate || type == ColumnType::kTimestamp; }

// Where four values in five are of one type, the others are likelier mistakes than proof that the
// column is text, and are reported.
ColumnType TypeOfCells(const Tally& tally) {
  const auto is_most = [&](std::int64_t count) { return count * 5 >= tally.values() * 4; };
  const std::int64_t numbers = tally.count(Kind::kLong) + tally.count(Kind::kDouble);
  if (tally.values() == 0) {
    return tally.count(Kind::kMarker) > 0 ? ColumnType::kString : ColumnType::kEmpty;
  }
  if (numbers > 0 && tally.count(Kind::kIdentifier) == 0 &&
      is_most(numbers + tally.count(Kind::kAdorned))) {
    return tally.count(Kind::kDouble) > 0 ? ColumnType::kDouble : ColumnType::kLong;
  }
  if (is_most(tally.count(Kind::kDate) + tally.count(Kind::kTime))) {
    return tally.count(Kind::kTime) > 0 ? ColumnType::kTimestamp : ColumnType::kDate;
  }
  return is_most(tally.count(Kind::kBool)) ? ColumnType::kBoolean : ColumnType::kString;
}

// A column that names items or partitions is not widened: as a double, it is spelled differently.
ColumnType TypeInTable(FieldType stored, const Tally& tally, bool is_in_paths) {
  switch (stored) {
    case FieldType::kLong:
      return tally.count(Kind::kDouble) > 0 && !is_in_paths ? ColumnType::kDouble
                                                            : ColumnType::kLong;
    case FieldType::kDouble: return ColumnType::kDouble;
    case FieldType::kBoolean: return ColumnType::kBoolean;
    case FieldType::kTimestamp: return ColumnType::kTimestamp;
    default: return ColumnType::kString;
  }
}

// After --rename, and with a name for each unnamed column.
Names Renamed(const Names& names, const Wishes& wishes) {
  Names given = names;
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (given[i].empty()) given[i] = fmt::format("column{}", i + 1);
  }
  Names renamed = given;
  for (const auto& [from, to] : wishes.renames) {
    if (const auto index = FindLoosely(given, from)) renamed[*index] = to;
  }
  return renamed;
}

// The file's "Order ID" is the table's "order_id", unless the file has that too.
void AdoptSpellings(Names& names, const query::Schema& schema) {
  std::map<std::string, std::size_t> strangers;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (schema.Find(names[i]) == nullptr) strangers.emplace(LooseName(names[i]), i);
  }
  for (const query::Field& field : schema.fields) {
    const auto stranger = strangers.find(LooseName(field.name));
    if (stranger != strangers.end() && std::ranges::find(names, field.name) == names.end()) {
      names[stranger->second] = field.name;
      strangers.erase(stranger);
    }
  }
}

Result<std::size_t> ColumnFor(std::string_view purpose, const Names& names, std::string_view name) {
  if (const auto index = FindLoosely(names, name)) return *index;
  std::string_view remedy;
  if (purpose == kKey && !Nearest(name, names)) {
    remedy = names.size() == 1 ? ". If that is several, pass the file's separator with --separator"
                               : ". If the file has no header, name its columns with --header";
  }
  return Invalid("has no column {} for {}{}{}", Quote(name), purpose, Alternatives(name, names),
                 remedy);
}

Status FindKeys(const Names& names, const Wishes& wishes, Layout& layout) {
  if (wishes.key.empty()) {
    return Invalid("needs --key, to say which column identifies a row{}", Alternatives("", names));
  }
  SHEAF_ASSIGN(layout.key, ColumnFor(kKey, names, wishes.key));
  if (!wishes.sorting_key.empty()) {
    SHEAF_ASSIGN(layout.sorting_key, ColumnFor("the sorting key", names, wishes.sorting_key));
  }
  if (layout.sorting_key == layout.key) {
    return Invalid("column {} cannot be both keys; leave out --sorting-key", Quote(wishes.key));
  }
  for (const std::string& name : wishes.partition_by) {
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
    if (column.type == ColumnType::kEmpty) continue;
    if (const Status valid = CheckWritableAttribute(column.name); !valid) {
      return Invalid("column {}: {}. Pass --rename {}", i + 1, valid.error().detail,
                     ShellWord(column.name + "=NEW_NAME"));
    }
    if (const auto [other, is_new] = seen.emplace(column.name, i); !is_new) {
      return Invalid("columns {} and {} are both named {}; pass --rename {} to rename the first",
                     other->second + 1, i + 1, Quote(column.name),
                     ShellWord(column.name + "=NEW_NAME"));
    }
  }
  return {};
}

// Text that only looks like a number or a date says nothing of how the file writes those.
bool Counts(Clue clue, ColumnType type) {
  return clue >= Clue::kDayFirst ? IsTime(type) : IsNumber(type);
}

std::int64_t CountClues(Clue clue, const Layout& layout, const std::vector<Tally>& tallies) {
  std::int64_t count = 0;
  for (std::size_t i = 0; i < tallies.size(); ++i) {
    if (Counts(clue, layout.columns[i].type)) count += tallies[i].count(clue);
  }
  return count;
}

}  // namespace

std::string_view NameOf(ColumnType type) { return kTypes[static_cast<std::size_t>(type)].first; }

Result<ColumnType> ParseColumnType(std::string_view name) {
  for (std::size_t i = 1; i < std::size(kTypes); ++i) {
    if (EqualsIgnoringCase(name, kTypes[i].first)) return static_cast<ColumnType>(i);
  }
  return Invalid("{} is not a type; use string, long, double, boolean, timestamp or date",
                 Quote(name));
}

std::int64_t Tally::values() const {
  return std::accumulate(kinds_.begin(), kinds_.end(), -count(Kind::kMarker));
}

Tally::Example Tally::Of(std::int64_t line, std::string_view text) {
  return {line, std::string(text.substr(0, limits::kNameBytes))};
}

query::Schema Layout::ToSchema() const {
  query::Schema schema{.key = columns[key].name, .buckets = buckets};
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

Result<Layout> DecideLayout(const Names& names, const std::vector<Tally>& tallies,
                            const Wishes& wishes, const StoredTable& table) {
  const query::Schema stored = table.schema.value_or(query::Schema());
  Names final_names = Renamed(names, wishes);
  AdoptSpellings(final_names, stored);
  Layout layout{.buckets = stored.buckets};
  SHEAF_TRY(FindKeys(final_names, wishes, layout));

  for (std::size_t i = 0; i < names.size(); ++i) {
    Column& column = layout.columns.emplace_back(Column{final_names[i], TypeOfCells(tallies[i])});
    const bool is_in_paths = i == layout.key || i == layout.sorting_key ||
                             std::ranges::count(layout.partition_by, i) > 0;
    // As a number, the key 1.10 would be the key 1.1.
    if (i == layout.key && column.type == ColumnType::kDouble) column.type = ColumnType::kString;
    if (column.type == ColumnType::kEmpty && is_in_paths) column.type = ColumnType::kString;
    const query::Field* const field = stored.Find(column.name);
    if (field == nullptr || field->type == FieldType::kNull) continue;
    // A schema does not say which of its strings are dates, so the cells still do.
    if (field->type == FieldType::kString && column.type == ColumnType::kDate) continue;
    column.type = TypeInTable(field->type, tallies[i], is_in_paths);
    column.type_source = Column::Source::kSchema;
  }
  for (const auto& [name, type] : wishes.types) {
    if (const auto index = FindLoosely(final_names, name)) {
      layout.columns[*index].type = type;
      layout.columns[*index].type_source = Column::Source::kFlag;
    }
  }
  SHEAF_TRY(CheckColumnNames(layout));

  const auto outweighs = [&](Clue one, Clue other) {
    return CountClues(one, layout, tallies) > CountClues(other, layout, tallies);
  };
  layout.notation = {
      wishes.decimal_mark.value_or(outweighs(Clue::kDecimalComma, Clue::kDecimalPoint) ? ',' : '.'),
      wishes.date_order.value_or(outweighs(Clue::kMonthFirst, Clue::kDayFirst)
                                     ? DateOrder::kMonthFirst
                                     : DateOrder::kDayFirst)};
  return layout;
}

Status CheckFitsTable(const Layout& layout, PathView table, const StoredTable& stored) {
  const auto refuse = [&](std::string_view cause) {
    return Invalid("does not fit the table {}: {}. Leave out the flag, or import into a new table",
                   table.text(), cause);
  };
  if (stored.schema) {
    const Result<query::Schema> merged = query::Merged(*stored.schema, layout.ToSchema());
    if (!merged) return refuse(merged.error().detail);
  }
  if (!stored.partition_by.empty() && stored.partition_by != layout.PartitionNames()) {
    return refuse("it is partitioned by " + Joined(stored.partition_by, ","));
  }
  return {};
}

Status CheckWishedColumns(const Names& names, const Wishes& wishes) {
  for (const auto& [from, to] : wishes.renames) {
    SHEAF_TRY(ColumnFor("--rename", Renamed(names, {}), from));
  }
  for (const auto& [name, type] : wishes.types) {
    SHEAF_TRY(ColumnFor("--type", Renamed(names, wishes), name));
  }
  return {};
}

Status CheckNotationIsSure(const Layout& layout, const std::vector<Tally>& tallies,
                           const Wishes& wishes) {
  const auto has = [&](Clue clue) { return CountClues(clue, layout, tallies) > 0; };
  const auto refuse_any = [&](Clue clue, std::string_view doubt) -> Status {
    for (std::size_t i = 0; i < tallies.size(); ++i) {
      const Column& column = layout.columns[i];
      if (!Counts(clue, column.type) || tallies[i].count(clue) == 0) continue;
      const Tally::Example& example = tallies[i].first(clue);
      return Invalid("line {}, column {}: {} {}, or --type {} to keep it as text", example.line,
                     Quote(column.name), Quote(example.text), doubt,
                     ShellWord(column.name + "=string"));
    }
    return {};
  };
  if (!wishes.decimal_mark && !has(Clue::kDecimalPoint) && !has(Clue::kDecimalComma)) {
    constexpr std::string_view kDoubt =
        "may hold a decimal mark or a thousands separator. Pass --decimal point or --decimal comma";
    SHEAF_TRY(refuse_any(Clue::kUnsureComma, kDoubt));
    if (wishes.doubts_decimal_point) SHEAF_TRY(refuse_any(Clue::kUnsurePoint, kDoubt));
  }
  if (!wishes.date_order && !has(Clue::kDayFirst) && !has(Clue::kMonthFirst)) {
    return refuse_any(Clue::kUnsureOrder,
                      "may start with the day or the month. Pass --date-order dmy or "
                      "--date-order mdy");
  }
  return {};
}

}  // namespace sheaf::cli
