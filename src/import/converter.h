#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "import/cell_converter.h"
#include "import/layout.h"
#include "import/rows.h"
#include "model/path.h"
#include "table/write/row_layout.h"

namespace sheaf::importing {

// Turns rows into values by a layout. It names their items with the server's own code, and so
// refuses every row that the server would.
class Converter {
 public:
  // Refers to `layout` and `table`. Cells that equal one of `nulls` are empty. With a layout of no
  // columns it only counts cells.
  static Result<std::unique_ptr<Converter>> Create(const Layout& layout, PathView table,
                                                   std::vector<std::string> nulls);

  // An error starts with the row's line. Cells are counted in `column_stats`, unless that is null,
  // even in a row that is refused or in columns that the layout lacks.
  Status Convert(const Row& row, std::vector<ColumnStats>* column_stats);

  const Layout& layout() const { return layout_; }
  // How the table stores the names that it gives.
  const store::KeyRule& key_rule() const {
    return spec_.declared != nullptr ? *spec_.declared : store::PlainKeyRule();
  }

  // These describe the last row that was converted, and last as long as it does.
  // One for each column that is not empty.
  std::span<const table::Cell> values() const { return values_; }
  const table::Cell& value(std::size_t column) const { return values_[field_of_[column]]; }
  // The item's name, and the directories between the table and it, as "month=3".
  std::string_view name() const { return name_; }
  std::string_view partition() const { return partition_; }

 private:
  Converter(const Layout& layout, PathView table, std::vector<std::string> nulls);

  void Count(const Cell& cell, const Reading& reading, std::int64_t line, ColumnStats& stats);
  void CountNumber(const Cell& cell, const Reading& reading, std::int64_t line, ColumnStats& stats);
  void CountScale(const Column& column, const Decimal& decimal, ColumnStats& stats) const;
  bool StoresNull(const Column& column) const;
  Status AppendName();
  Status Locate(const Row& row);
  Failure Refuse(const Row& row, const std::vector<std::size_t>& columns,
                 std::string_view cause) const;

  const Layout& layout_;
  const PathView table_;
  const std::vector<std::string> nulls_;
  table::WriteSpec spec_;
  std::optional<table::RowLayout> naming_;
  // Where in `values_` each column that is not empty goes.
  std::vector<std::size_t> field_of_;
  std::vector<table::Cell> values_;
  CellConverter cells_;
  std::string name_;
  std::string partition_;
  std::string checked_partition_;
};

}  // namespace sheaf::importing
