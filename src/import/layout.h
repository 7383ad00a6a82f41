#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "import/column_stats.h"
#include "import/reading.h"
#include "import/stored_table.h"
#include "table/schema/schema.h"

// Deciding what a file's columns are: from the flags, the table's schema and the cells, in that
// order of authority.
namespace sheaf::importing {

// A date is stored as a string like 2024-01-31. A column with no value at all is left out.
enum class ColumnType : std::uint8_t {
  kEmpty,
  kString,
  kLong,
  kDouble,
  kBoolean,
  kTimestamp,
  kDate,
  kAny  // Each cell has a type of its own, in a table without a schema.
};
std::string_view NameOf(ColumnType type);
Result<ColumnType> ParseColumnType(std::string_view name);

// The column in which an export of a table without a schema gives the items' names.
inline constexpr std::string_view kItemNameColumn = "__name";

// What the user asked for, with names as typed, and what is known before the cells are read.
struct LayoutSpec {
  std::string key;
  std::string sorting_key;
  std::vector<std::string> partition_by;
  std::vector<std::pair<std::string, ColumnType>> types;
  std::vector<std::pair<std::string, std::string>> renames;
  std::vector<std::string> rounded;
  std::optional<char> decimal_mark;
  std::optional<DateOrder> date_order;
  // What parts the file's cells; 0 in JSON.
  char separator = 0;
  // The file has quotes around all its text, so a bare NA is none.
  bool quotes_all_text = false;
  // The table's columns of strings that are not dates.
  std::set<std::string> text_columns;
};

struct Column {
  enum class Source : std::uint8_t { kCells, kSchema, kFlag };

  std::string name;
  ColumnType type = ColumnType::kEmpty;
  Source type_source = Source::kCells;
  // What the file calls it.
  std::string given_name;
  Notation notation;
  // The table has it with a type that is not string.
  bool is_typed_in_table = false;
  // NA and the like are no value if they are not in quotes, although the column is text.
  bool drops_bare_markers = false;
  bool may_round = false;

  bool holds_numbers() const { return type == ColumnType::kLong || type == ColumnType::kDouble; }
  bool holds_times() const { return type == ColumnType::kDate || type == ColumnType::kTimestamp; }
  bool operator==(const Column&) const = default;
};

// Numbers are indexes into `columns`, which are in the file's order.
struct Layout {
  std::vector<Column> columns;
  std::size_t key = 0;
  std::optional<std::size_t> sorting_key;
  std::vector<std::size_t> partition_by;
  std::uint32_t buckets = 0;

  // The key column is the items' names and no attribute, and the table gets no schema.
  bool is_by_name() const { return key < columns.size() && columns[key].name == kItemNameColumn; }
  // Whether the column's values name items or partitions.
  bool IsInPaths(std::size_t column) const;
  table::Schema ToSchema() const;
  std::vector<std::string> PartitionNames() const;
  bool operator==(const Layout&) const = default;
};

// The statistics may cover only the start of the file, and there is one for each name.
Result<Layout> DecideLayout(const std::vector<std::string>& names,
                            const std::vector<ColumnStats>& column_stats, const LayoutSpec& spec,
                            const StoredTable& table);

// Fails if the table has other keys, partitions or types.
Status CheckFitsTable(const Layout& layout, PathView table, const StoredTable& stored);

// Fails if a flag names no column. Needs the whole file's names.
Status CheckNamedColumns(const std::vector<std::string>& names, const LayoutSpec& spec);

// Advice that imports the column's cells as they are spelt, like "pass --type zip=string".
std::string HowToKeepText(const Layout& layout, std::size_t column);

}  // namespace sheaf::importing
