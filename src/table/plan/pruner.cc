#include "table/plan/pruner.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "store/catalog/child_search.h"
#include "store/keys/spelling.h"

namespace sheaf::table {
namespace {

// Bounds the work on a deep path, whose further levels then say nothing.
constexpr std::size_t kMostCandidates = 128;
constexpr std::size_t kMostEqualities = 16;
constexpr std::size_t kMostSoughtValues = 4096;

bool IsTextColumn(FieldType type) { return type == FieldType::kString || type == FieldType::kDate; }

// The values that an item in "attribute=<text>" can hold, if it holds any. Nullopt if unknown.
std::optional<std::vector<Value>> ValuesSpelled(std::string_view text, FieldType type) {
  if (text.find('%') != std::string_view::npos || type == FieldType::kNull) return std::nullopt;
  const std::optional<Value> value = store::ParseSpelled(text, type);
  if (!value) return text == "null" ? std::optional(std::vector<Value>()) : std::nullopt;

  std::vector<Value> values{*value};
  if (type == FieldType::kDouble) {
    // Such a column may hold integers too, and they divide differently.
    const double number = value->as_double();
    if (const auto integer = ParseInt(text)) {
      values.push_back(Value::Int(*integer));
    } else if (std::abs(number) < 0x1p63 && number == std::trunc(number)) {
      values.push_back(Value::Int(static_cast<std::int64_t>(number)));
    }
  } else if (type == FieldType::kTimestamp) {
    // Another spelling may be rounded, or in local time.
    std::string exact;
    store::AppendPartitionText(exact, value);
    if (exact != text) return std::nullopt;
  }
  return values;
}

// How a partition's name spells `value` plainly. Nullopt if that does not settle the equality.
std::optional<std::string> PlainText(const Value& value, FieldType type) {
  if (IsTextColumn(type) && value.type() == Value::Type::kString) return std::string(value.bytes());
  if (type == FieldType::kLong && value.type() == Value::Type::kInt)
    return std::to_string(value.as_int());
  return std::nullopt;
}

// Whether the partition of this text holds just the value that PlainText spells so.
bool IsPlainText(std::string_view text, FieldType type) {
  if (IsTextColumn(type)) return text.find('%') == std::string_view::npos;
  const std::optional<std::int64_t> number = ParseInt(text);
  return number && std::to_string(*number) == text;
}

}  // namespace

Pruner::Pruner(const Plan& plan) : schema_(plan.rule->schema.get()), filter_(plan.spec.filter) {
  if (schema_ == nullptr || filter_ == nullptr) return;
  for (const expr::Constraint& constraint : filter_->Constraints()) {
    if (equalities_.size() < kMostEqualities) AddEquality(constraint);
  }
}

void Pruner::AddEquality(const expr::Constraint& constraint) {
  const Field* const field = schema_->Find(constraint.attribute);
  if (field == nullptr || constraint.test != expr::Constraint::Test::kOneOf ||
      constraint.values.size() > kMostSoughtValues || FindSystemAttribute(field->name) ||
      field->name.find('=') != std::string::npos) {
    return;
  }
  Equality equality{field->name + '=', field->type};
  if (std::ranges::count(equalities_, equality.prefix, &Equality::prefix) != 0) return;
  for (const Value& value : constraint.values) {
    const std::optional<std::string> text = PlainText(value, field->type);
    if (!text) return;
    equality.names.push_back(equality.prefix + *text);
  }
  equalities_.push_back(std::move(equality));
}

Result<store::NameFilter> Pruner::NamesToList(store::Session& session, PathView directory) const {
  std::string rule;
  for (const Equality& equality : equalities_) {
    rule += fmt::format("{}{}/", equality.prefix, NameOf(equality.type));
  }
  const auto is_unusual = [&](std::string_view name) {
    return std::ranges::any_of(equalities_, [&](const Equality& equality) {
      return name.starts_with(equality.prefix) &&
             !IsPlainText(name.substr(equality.prefix.size()), equality.type);
    });
  };
  // Any value may lie in a partition whose name is spelt otherwise.
  SHEAF_ASSIGN(const store::FewNames unusual,
               store::SearchSubdirectories(session, directory, rule, is_unusual));
  store::NameFilter filter;
  if (!unusual) return filter;
  for (const Equality& equality : equalities_) {
    std::vector<std::string> names = equality.names;
    names.insert(names.end(), unusual->begin(), unusual->end());
    filter.Restrict(equality.prefix, names);
  }
  return filter;
}

bool Pruner::Excludes(std::string_view partition) {
  if (schema_ == nullptr || filter_ == nullptr || filter_->empty()) return false;

  // Every set of partition attributes that an item in there can have. Any may be missing, since a
  // file has none.
  std::vector<std::vector<Attribute>> candidates(1);
  std::vector<std::string_view> known;
  while (!partition.empty() && candidates.size() < kMostCandidates) {
    std::string_view text = TakeUntil(partition, '/');
    const Field* const field = schema_->Find(TakeUntil(text, '='));
    if (field == nullptr || FindSystemAttribute(field->name) ||
        std::ranges::count(known, field->name) != 0) {
      continue;
    }
    const auto values = ValuesSpelled(text, field->type);
    if (!values) continue;
    known.emplace_back(field->name);
    for (std::size_t i = 0, without = candidates.size(); i < without; ++i) {
      for (const Value& value : *values) {
        std::vector<Attribute> with = candidates[i];
        with.push_back({field->name, value});
        SortAttributes(with);
        candidates.push_back(std::move(with));
      }
    }
  }
  if (known.empty()) return false;

  const auto [terms, is_new] = terms_.try_emplace(known);
  if (is_new) terms->second = filter_->TermsOn(known);
  const expr::Condition& condition = terms->second;
  return std::ranges::none_of(candidates, [&](const std::vector<Attribute>& attributes) {
    return condition.Test(attributes).value_or(true);
  });
}

}  // namespace sheaf::table
