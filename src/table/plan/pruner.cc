#include "table/plan/pruner.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "table/schema/spelling.h"

namespace sheaf::table {
namespace {

// Bounds the work on a deep path, whose further levels then say nothing.
constexpr std::size_t kMostCandidates = 128;
constexpr std::size_t kMostRestricted = 16;

// The values that an item in "attribute=<text>" can hold, if it holds any. Nullopt if unknown.
std::optional<std::vector<Value>> ValuesSpelled(std::string_view text, FieldType type) {
  if (text.find('%') != std::string_view::npos || type == FieldType::kNull) return std::nullopt;
  const std::optional<Value> value = ParseSpelled(text, type);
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
    AppendPartitionText(exact, value);
    if (exact != text) return std::nullopt;
  }
  return values;
}

// The ways in which writers spell a partition's values.
class Spellings {
 public:
  explicit Spellings(const Field& field) : family_(field.name + '='), type_(field.type) {}

  // Returns false if it cannot list them.
  bool Add(const Value& value) {
    if (type_ == FieldType::kString && value.type() == Value::Type::kString) {
      AddText(value.bytes());
    } else if (type_ == FieldType::kLong && value.type() == Value::Type::kInt) {
      AddNumber(value.as_int());
    } else {
      return false;
    }
    return names_.size() + prefixes_.size() <= kMostSpellings;
  }

  void Restrict(store::NameFilter& filter) const { filter.Restrict(family_, names_, prefixes_); }

 private:
  static constexpr std::size_t kMostSpellings = 4096;
  static constexpr std::size_t kWidestNumber = 32;

  // Any of its bytes may be the first that is escaped.
  void AddText(std::string_view text) {
    text = text.substr(0, limits::kNameBytes);
    names_.push_back(family_ + std::string(text));
    for (std::size_t size = 0; size <= text.size(); ++size) {
      prefixes_.push_back(fmt::format("{}{}%", family_, text.substr(0, size)));
    }
  }

  // With leading zeros, a sign, or the fraction that pandas gives a column with nulls.
  void AddNumber(std::int64_t number) {
    AddText(std::to_string(number));
    prefixes_.push_back(fmt::format("{}{}.0", family_, number));
    prefixes_.push_back(family_ + (number == 0 ? "-0" : "+"));
    if (number == 0) prefixes_.push_back(family_ + "+");
    for (std::size_t width = std::to_string(number).size() + 1; width <= kWidestNumber; ++width) {
      names_.push_back(fmt::format("{}{:0{}}", family_, number, width));
    }
  }

  const std::string family_;
  const FieldType type_;
  std::vector<std::string> names_;
  std::vector<std::string> prefixes_;
};

}  // namespace

Pruner::Pruner(const QuerySpec& spec) : schema_(spec.schema), filter_(spec.filter) {
  if (schema_ == nullptr || filter_ == nullptr) return;
  std::vector<std::string_view> restricted;
  for (const expr::Constraint& constraint : filter_->Constraints()) {
    const Field* const field = schema_->Find(constraint.attribute);
    if (field == nullptr || constraint.test != expr::Constraint::Test::kOneOf ||
        FindSystemAttribute(field->name) || field->name.find('=') != std::string::npos ||
        std::ranges::count(restricted, field->name) != 0) {
      continue;
    }
    Spellings spellings(*field);
    if (!std::ranges::all_of(constraint.values,
                             [&](const Value& value) { return spellings.Add(value); }))
      continue;
    spellings.Restrict(names_);
    restricted.emplace_back(field->name);
    if (restricted.size() == kMostRestricted) break;
  }
}

bool Pruner::Excludes(std::string_view partition) {
  if (schema_ == nullptr || filter_ == nullptr || filter_->empty()) return false;

  // Every set of partition attributes that an item in there can have. Any may be missing, since an
  // update expression creates an item without them.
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
