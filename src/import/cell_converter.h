#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/layout.h"
#include "import/reading.h"
#include "import/rows.h"
#include "model/array.h"
#include "model/value.h"

namespace sheaf::importing {

// Turns single cells into values of their columns' types.
class CellConverter {
 public:
  // Refers to `layout`.
  explicit CellConverter(const Layout& layout) : layout_(layout), dates_(layout.columns.size()) {}

  // Ends the life of the readings and values so far.
  void StartRow() { blobs_.clear(); }

  // The cell is no null. A type that was only inferred has no bearing on the reading.
  Reading Read(const Cell& cell, const Column& column);

  // False if the cell is not of its column's type. A cell that stands for no value leaves `value`
  // empty.
  bool Convert(const Cell& cell, const Reading& reading, std::optional<Value>& value);

  // How many digits the last decimal had after its point, zeros included.
  int written_scale() const;

  // Whether an export would print the value just so.
  bool PrintsAs(const Value& value, std::string_view text);

 private:
  std::optional<Value> AsDecimal(const Cell& cell, const Reading& reading, const Column& column);
  std::optional<Value> AsBinary(const Cell& cell, const Reading& reading);
  std::optional<Value> AsNumbers(const Cell& cell, const Reading& reading, ElementType type);
  std::optional<Value> AsJson(const Cell& cell, const Reading& reading, const Column& column);
  std::optional<Value> AsItsOwnType(const Cell& cell, const Reading& reading, const Column& column);
  std::optional<Value> AsArrayIfUniform(const Reading& reading);

  const Layout& layout_;
  BlobStore blobs_;
  std::vector<std::array<char, sizeof("2024-01-31") - 1>> dates_;
  std::string digits_;
  std::string printed_;
};

// Nullopt unless the int or double is whole, and exact as a double.
std::optional<Value> AsLong(const Value& number);

// Whether the cell counts as a number in that column.
bool IsNumberIn(const Column& column, const Reading& reading);

}  // namespace sheaf::importing
