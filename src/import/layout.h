#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"
#include "import/column_stats.h"
#include "import/reading.h"
#include "import/rows.h"
#include "import/stored_table.h"
#include "model/schema.h"
#include "table/write/row_writer.h"

// Deciding what a file's columns are: from the flags, the table's schema, the schema in a typed
// export and the cells, in that order of authority.
namespace sheaf::importing {

// The column in which an export of a table without a schema gives the items' names.
inline constexpr std::string_view kItemNameColumn = "__name";

// What the user asked for, with names as typed, and what is known before the cells are read.
struct LayoutSpec {
  std::string key;
  std::string sorting_key;
  std::vector<std::string> partition_by;
  std::vector<std::pair<std::string, FieldType>> types;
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
  // A new column gets one of V3IO's types.
  bool has_v3io_types = false;
  // The table is a declared one, or is to be made one.
  bool is_declared = false;
  // As in JsonFile.
  bool states_types = false;
  std::optional<StoredTable> exported_table;

  bool is_json() const { return separator == 0; }

  // These take what an opened file says of itself, and return its rows.
  std::unique_ptr<RowReader> Adopt(CsvFile file);
  std::unique_ptr<RowReader> Adopt(JsonFile file);
};

struct Column {
  enum class Source : std::uint8_t { kCells, kFile, kSchema, kFlag };

  std::string name;
  // A column with no value at all is kNull, and is left out.
  FieldType type = FieldType::kNull;
  std::optional<int> scale;
  Source type_source = Source::kCells;
  // What the file calls it.
  std::string given_name;
  Notation notation;
  // The table has it with a type that is not string.
  bool is_typed_in_table = false;
  // NA and the like are no value if they are not in quotes, although the column is text.
  bool drops_bare_markers = false;
  bool may_round = false;
  // Its values name items or partitions.
  bool is_in_paths = false;
  // Each value is stored with its own type, whatever the column's.
  bool keeps_values = false;
  // The file states each value's type, so nothing is turned into text, and text only into a time.
  bool refuses_other_types = false;

  bool holds_numbers() const { return IsNumber(type); }
  bool takes_as_text(Cell::Form form) const {
    return form == Cell::Form::kQuoted || !refuses_other_types;
  }
  bool refuses_text() const {
    return refuses_other_types && !keeps_values && type != FieldType::kString &&
           type != FieldType::kJson && !holds_times();
  }
  bool holds_times() const { return type == FieldType::kDate || type == FieldType::kTimestamp; }
  bool operator==(const Column&) const = default;
};

// Numbers are indexes into `columns`, which are in the file's order.
struct Layout {
  std::vector<Column> columns;
  std::size_t key = 0;
  std::optional<std::size_t> sorting_key;
  std::vector<std::size_t> partition_by;
  std::uint32_t buckets = 0;
  store::Spelling spelling = store::Spelling::kFrames;
  // As in LayoutSpec.
  bool is_declared = false;
  bool has_v3io_types = false;
  bool is_json = false;
  bool states_types = false;

  // The key column is the items' names and no attribute, and the table gets no schema.
  bool is_by_name() const { return key < columns.size() && columns[key].name == kItemNameColumn; }
  Schema ToSchema() const;
  std::vector<std::string> PartitionNames() const;
  // How the server will name the rows. The layout is not by name.
  Result<table::WriteSpec> ToWriteSpec() const;
  bool operator==(const Layout&) const = default;
};

// The statistics may cover only the start of the file, and there is one for each name.
Result<Layout> DecideLayout(const std::vector<std::string>& names,
                            const std::vector<ColumnStats>& column_stats, const LayoutSpec& spec,
                            const Destination& table);

// Gives each column of decimals its scale. Needs the statistics of the whole file.
void DecideScales(const std::vector<ColumnStats>& column_stats, Layout& layout);

// Fails if the table has other keys, partitions or types.
Status CheckFitsTable(const Layout& layout, PathView table, const Destination& destination);

// Fails if a key or a partition column has a type that the table cannot have there.
Status CheckKeyTypes(const Layout& layout);

// Fails if a flag names no column. Needs the whole file's names.
Status CheckNamedColumns(const std::vector<std::string>& names, const LayoutSpec& spec);

// Advice that imports the column's cells as they are spelt, like "pass --type zip=string".
std::string HowToKeepText(const Layout& layout, std::size_t column);

}  // namespace sheaf::importing
