#pragma once

#include "table/read/reader.h"
#include "table/write/row_writer.h"

// Reading items as rows of typed columns.
namespace sheaf::table {

inline bool DoubleHoldsExactly(std::int64_t number) {
  return static_cast<__int128>(static_cast<double>(number)) == number;
}

// Reads one column of row after row, on one thread. It refers to `field`.
class CellReader {
 public:
  explicit CellReader(const Field& field)
      : field_(&field), system_(FindSystemAttribute(field.name)) {}

  const Field& field() const { return *field_; }

  // Sets `cell` to null, a value of the field's type, or a long in a double column that a double
  // holds exactly. Any other value is an error.
  Status Read(const Row& row, Cell& cell) {
    const FieldType type = field_->type;
    cell = type == FieldType::kNull ? std::nullopt
           : system_                ? row.item.System(*system_)
                                    : row.item.attributes.Find(field_->name, hint_);
    if (!cell || cell->type() == ValueTypeOf(type)) return {};
    return CheckOtherType(row, *cell);
  }

  // For a value that the column cannot hold. `what` describes it.
  Failure Unreadable(const Row& row, std::string_view what) const;

 private:
  static Value::Type ValueTypeOf(FieldType type) {
    using enum Value::Type;
    constexpr Value::Type kTypes[] = {kInt, kDouble, kString, kBool, kTimestamp};
    return type <= FieldType::kTimestamp ? kTypes[static_cast<std::size_t>(type)] : kString;
  }
  Status CheckOtherType(const Row& row, const Value& value) const;

  const Field* field_;
  std::optional<SystemAttribute> system_;
  std::size_t hint_ = 0;
};

}  // namespace sheaf::table
