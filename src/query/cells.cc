#include "query/cells.h"

#include "base/text.h"

namespace sheaf::query {

Failure CellReader::Mistyped(const Row& row, Value::Type type) const {
  return Unreadable(row, fmt::format("a value of type {}", TypeName(type)));
}

Failure CellReader::Unreadable(const Row& row, std::string_view what) const {
  return Invalid(
      "the item {} in {} has {} in the {} column {}; correct the item or the schema, or leave "
      "the column out",
      Quote(row.item.name), Quote(row.directory.text()), what, NameOf(field_->type),
      Quote(field_->name));
}

}  // namespace sheaf::query
