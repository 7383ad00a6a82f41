#include "table/read/filter_check.h"

#include <bitset>
#include <map>
#include <vector>

#include "base/text.h"
#include "table/read/reader.h"

namespace sheaf::table {
namespace {

// One bit for each FieldType. Types whose values compare with each other share one.
using Types = std::bitset<static_cast<std::size_t>(FieldType::kNull) + 1>;

Types TypesOf(FieldType type) {
  using enum FieldType;
  if (IsNumber(type)) type = kDouble;
  if (type == kDate) type = kString;
  if (type == kLongArray || type == kDoubleArray) type = kBinary;
  return Types().set(static_cast<std::size_t>(type));
}

// How the filter uses a column, and what the table is known to hold in it.
struct ColumnUse {
  std::vector<Value> compared;
  Types compared_types;
  Types held;

  bool vouched_for() const { return held.any() && (compared_types & ~held).none(); }
};
using ColumnUses = std::map<std::string_view, ColumnUse>;

ColumnUses UsesOf(const expr::Condition& filter, const Schema* schema) {
  ColumnUses uses;
  for (const std::string_view name : filter.Names()) {
    if (!FindSystemAttribute(name)) uses[name];
  }
  for (const expr::Constraint& comparison : filter.Comparisons()) {
    ColumnUse& use = uses[comparison.attribute];
    for (const Value& value : comparison.values) {
      const Types type = TypesOf(FieldTypeOf(value.type()));
      if ((use.compared_types & type).none()) use.compared.push_back(value);
      use.compared_types |= type;
    }
  }
  if (schema == nullptr) return uses;
  for (const Field& field : schema->fields) {
    if (const auto use = uses.find(field.name); use != uses.end()) {
      // A column of an unknown type may hold anything.
      use->second.held = field.type == FieldType::kNull || field.type == FieldType::kJson
                             ? Types().set()
                             : TypesOf(field.type);
    }
  }
  return uses;
}

Status RefuseUse(PathView table, std::string_view name, const ColumnUse& use) {
  if (use.held.none()) {
    // Every table has the system attributes, though no row need have a value for one.
    if (FindSystemAttribute(name)) return {};
    return Invalid("the filter reads {}, and {} has no such column; check its spelling",
                   Quote(name), Quote(table.text()));
  }
  for (const Value& value : use.compared) {
    if ((use.held & TypesOf(FieldTypeOf(value.type()))).any()) continue;
    return Invalid(
        "the filter compares the column {} with a value of type {}, which it never holds; write "
        "the value in the column's type",
        Quote(name), TypeName(value.type()));
  }
  return {};
}

}  // namespace

Status CheckFilterFitsTable(store::Session& session, PathView table, const Schema* schema,
                            const expr::Condition& filter) {
  ColumnUses doubtful = UsesOf(filter, schema);
  const auto forget_vouched = [&] {
    std::erase_if(doubtful, [](const auto& entry) { return entry.second.vouched_for(); });
  };
  forget_vouched();
  if (doubtful.empty()) return {};

  bool any_matches = false;
  SHEAF_ASSIGN(const Plan plan, MakePlan(session, {.table = table}));
  SHEAF_TRY(Read(session, plan, {}, [&](const Row& row) -> Result<bool> {
    for (auto& [name, use] : doubtful) {
      if (const auto value = row.item.Find(name)) use.held |= TypesOf(FieldTypeOf(value->type()));
    }
    forget_vouched();
    if (!any_matches) {
      SHEAF_ASSIGN(any_matches, filter.Test(&row.item));
    }
    return !doubtful.empty();
  }));
  if (schema == nullptr && !any_matches) return {};
  for (const auto& [name, use] : doubtful) SHEAF_TRY(RefuseUse(table, name, use));
  return {};
}

}  // namespace sheaf::table
