#pragma once

#include <new>
#include <optional>
#include <string>
#include <string_view>

#include "model/schema.h"
#include "table/read/reader.h"
#include "table/write/row_writer.h"

// Reading items as rows of typed columns.
namespace sheaf::table {

// Reads one column of row after row, on one thread. It refers to `field`.
class CellReader {
 public:
  explicit CellReader(const Field& field);

  const Field& field() const { return *field_; }

  // Sets `cell` to null, also for a stored null, or to the value as ConvertCell gives it. That
  // lasts as long as the row, and until the next call. Any other value is an error.
  Status Read(const Row& row, Cell& cell) {
    // Made in place, since a copy of what was only just stored stalls the processor.
    new (&cell) Cell(Find(row));
    if (!cell || cell->type() == native_) return {};
    return Convert(row, cell);
  }

  // For a value that the column cannot hold. `what` describes it.
  Failure Unreadable(const Row& row, std::string_view what) const;

 private:
  Cell Find(const Row& row) {
    if (field_->type == FieldType::kNull) return std::nullopt;
    if (system_) return row.item.System(*system_);
    return row.item.attributes.Find(field_->name, hint_);
  }
  Status Convert(const Row& row, Cell& cell);

  const Field* field_;
  std::optional<SystemAttribute> system_;
  std::optional<Value::Type> native_;  // Values of this type need no check.
  std::size_t hint_ = 0;
  std::string converted_;
};

}  // namespace sheaf::table
