#include "store/items/row_identity.h"

#include <algorithm>
#include <vector>

#include "base/json.h"
#include "base/text.h"
#include "store/keys/key_values.h"

namespace sheaf::store {

std::string DescribeIdentity(std::span<const Attribute> identity) {
  std::string text;
  for (const auto& [name, value] : identity) {
    text.append(text.empty() ? "" : ", ").append(name).append(" = ");
    if (value.type() == Value::Type::kString) {
      AppendJsonString(text, value.bytes());
    } else {
      text.append(value.is_null() ? "null" : DescribeKey(value));
    }
  }
  return text;
}

Failure RowsCollide(std::string_view row, std::string_view other, std::string_view name) {
  return Invalid(
      "the rows ({}) and ({}) would be one item, {}, since a named table spells them alike; use a "
      "declared table, which CreateTable and `sheaf import` make",
      row, other, Quote(name));
}

Status CheckSameRow(std::span<const Attribute> row, const ItemView& item) {
  std::vector<Attribute> held(row.begin(), row.end());
  for (auto& [name, value] : held) {
    const Value stored = item.attributes.Find(name).value_or(Value::Null());
    // An item that does not say, or says it in another type, is taken for the same row. Only a
    // partition's "null" makes the lack of a value a value.
    if (stored.type() == value.type() || value == Value::String("null") ||
        (value.is_null() && stored.type() == Value::Type::kString)) {
      value = stored;
    }
  }
  if (std::ranges::equal(row, held)) return {};
  return RowsCollide(DescribeIdentity(row), DescribeIdentity(held), item.name);
}

Status CheckSameRow(const KeyRule& rule, const ItemName& name, const ItemView& item) {
  const Attribute keys[] = {{rule.key.name, name.values.key},
                            {rule.sorting_key.name, name.values.sorting_key}};
  return CheckSameRow(std::span(keys).first(rule.sorting_key.exists() ? 2 : 1), item);
}

}  // namespace sheaf::store
