#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/schema.h"
#include "model/value.h"
#include "table/write/row_writer.h"

namespace sheaf::table {

// The incoming fields, each with the type that it has in `merged`. A kNull field stays one.
std::vector<Field> ColumnsInTable(std::span<const Field> incoming, const Schema& merged);

// Says of an error in a cell which column holds that cell.
Failure InColumn(const Field& column, Error error);

// Puts together rows for a RowWriter, in which each cell has the type of the table's column.
class RowFitter {
 public:
  // It refers to `spec`, whose columns are those of ColumnsInTable.
  explicit RowFitter(const WriteSpec& spec);

  // Converts the cell as ConvertCell does, or fails and names the column.
  Status Set(std::size_t column, const Cell& cell) {
    Cell& fitted = row_[column] = cell;
    return !cell || cell->type() == native_[column] ? Status() : Convert(column, fitted);
  }
  // Leaves the value's type alone, unless the column is a key, a partition column or a counter.
  Status SetUnconverted(std::size_t column, const Value& value);

  std::span<const Cell> row() const { return row_; }
  // Holds the bytes of converted cells, and any that the caller adds, until the caller clears it.
  BlobStore& blobs() { return blobs_; }

  // Raises the scales in `incoming` so that, merged into the table's schema, they cover every cell
  // so far. Its first fields are the columns. A column that has no scale gets none.
  void RaiseScales(Schema& incoming) const;

 private:
  Status Convert(std::size_t column, Cell& fitted);
  void NoteScale(std::size_t column, const Value& value);

  const std::vector<Field>& columns_;
  std::vector<std::optional<Value::Type>> native_;  // Values of this type need no check.
  std::vector<bool> needs_its_type_;
  // True of a named table's partition columns, where a large long and its double are spelt apart.
  std::vector<bool> keeps_longs_;
  std::vector<int> scales_;
  std::vector<Cell> row_;
  BlobStore blobs_;
  std::string converted_;
};

}  // namespace sheaf::table
