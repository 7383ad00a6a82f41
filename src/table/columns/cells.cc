#include "table/columns/cells.h"

#include "base/text.h"

namespace sheaf::table {

Status CellReader::CheckOtherType(const Row& row, const Value& value) const {
  if (field_->type != FieldType::kDouble || value.type() != Value::Type::kInt) {
    return Unreadable(row, fmt::format("a value of type {}", TypeName(value.type())));
  }
  if (DoubleHoldsExactly(value.as_int())) return {};
  return Unreadable(row, fmt::format("{}, which a double would round,", value.as_int()));
}

Failure CellReader::Unreadable(const Row& row, std::string_view what) const {
  return Invalid(
      "the item {} in {} has {} in the {} column {}; correct the item or the schema, or leave "
      "the column out",
      Quote(row.item.name), Quote(row.directory.text()), what, NameOf(field_->type),
      Quote(field_->name));
}

}  // namespace sheaf::table
