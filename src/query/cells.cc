#include "query/cells.h"

#include "base/text.h"

namespace sheaf::query {

Result<Cell> ReadCell(const Row& row, const Field& field) {
  const Cell cell = field.type == FieldType::kNull ? std::nullopt : row.item.Find(field.name);
  if (!cell) return cell;
  const FieldType type = FieldTypeOf(cell->type());
  if (type == field.type || (type == FieldType::kLong && field.type == FieldType::kDouble)) {
    return cell;
  }
  return Unreadable(row, field, fmt::format("a value of type {}", TypeName(cell->type())));
}

Failure Unreadable(const Row& row, const Field& field, std::string_view what) {
  return Invalid(
      "the item {} in {} has {} in the {} column {}; correct the item or the schema, or leave "
      "the column out",
      Quote(row.item.name), Quote(row.directory.text()), what, NameOf(field.type),
      Quote(field.name));
}

}  // namespace sheaf::query
