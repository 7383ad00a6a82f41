#include "table/columns/cells.h"

#include "base/text.h"
#include "table/columns/conversion.h"

namespace sheaf::table {

CellReader::CellReader(const Field& field)
    : field_(&field), system_(FindSystemAttribute(field.name)) {
  using enum Value::Type;
  for (const Value::Type type : {kInt, kDouble, kBool, kString, kBlob, kTimestamp, kDecimal}) {
    if (FieldTypeOf(type) == field.type) native_ = type;
  }
}

Status CellReader::Convert(const Row& row, Cell& cell) {
  const Value stored = *cell;
  cell = stored.is_null() ? std::nullopt : ConvertCell(stored, field_->type, converted_);
  if (cell || stored.is_null()) return {};
  return Unreadable(row, DescribeMisfit(stored, field_->type));
}

Failure CellReader::Unreadable(const Row& row, std::string_view what) const {
  return Invalid(
      "the item {} in {} has {} in the {} column {}; correct the item or the schema, or leave "
      "the column out",
      Quote(row.item.name), Quote(row.directory.text()), what, NameOf(field_->type),
      Quote(field_->name));
}

}  // namespace sheaf::table
