#include <optional>
#include <vector>

#include "base/limits.h"
#include "model/names.h"
#include "store/keys/declared_keys.h"
#include "store/scan/key_ranges.h"
#include "table/plan/planners.h"

namespace sheaf::table {
namespace {

using KeyList = std::vector<Value>;

// A plan holds each name that it looks up.
constexpr std::size_t kMostNameBytes = 16 * limits::kMiB;

std::size_t BytesOfKeys(const KeyList& keys) {
  std::size_t bytes = 0;
  for (const Value& key : keys) bytes += key.has_bytes() ? key.bytes().size() : 0;
  return bytes;
}

bool AreFewNames(const KeyList& keys, const KeyList& sorting_keys) {
  return keys.size() * sorting_keys.size() <= limits::kPlanKeys &&
         BytesOfKeys(keys) * sorting_keys.size() + BytesOfKeys(sorting_keys) * keys.size() <=
             kMostNameBytes;
}

// The fewest values that the terms confine `column` to.
std::optional<KeyList> ValuesAllowed(const std::vector<expr::Constraint>& terms,
                                     const store::KeyColumn& column) {
  std::optional<KeyList> fewest;
  for (const expr::Constraint& term : terms) {
    if (term.attribute != column.name || term.test != expr::Constraint::Test::kOneOf) continue;
    KeyList values;
    for (const Value& constant : term.values) {
      if (const auto key = store::KeyEqualTo(constant, column.type)) values.push_back(*key);
    }
    const bool is_whole = values.size() == term.values.size();
    if (is_whole && (!fewest || values.size() < fewest->size())) fewest = std::move(values);
  }
  return fewest && fewest->size() <= limits::kPlanKeys ? fewest : std::nullopt;
}

void LookUpNames(Plan& plan, const KeyList& names) {
  plan.access = Access::kLookup;
  store::KeyValues unused;
  for (const Value& name : names) {
    const std::string_view text = name.bytes();
    if (!IsSchemaFile(text) && (CheckName(text) || ParseDeclaredName(*plan.rule, text, unused))) {
      plan.keys.emplace_back(text);
    }
  }
}

// A key that no item can have is left out.
void LookUpKeys(Plan& plan, const KeyList& keys, const KeyList& sorting_keys) {
  const store::KeyRule& rule = *plan.rule;
  plan.access = Access::kLookup;
  store::KeyValues values;
  for (const Value& key : keys) {
    if (!SetDeclaredKey(rule, key, values)) continue;
    std::string name;
    AppendNameOfKey(name, rule, key);
    if (!rule.sorting_key.exists()) plan.keys.push_back(name);
    for (const Value& sorting_key : sorting_keys) {
      if (!SetDeclaredSortingKey(rule, sorting_key, values)) continue;
      store::AppendNameOfSortingKey(plan.keys.emplace_back(name) += store::kKeySeparator,
                                    sorting_key);
    }
  }
}

// The store itself turns the filter's terms on the sorting key into bounds.
void ScanKeys(Plan& plan, const KeyList& keys) {
  plan.access = Access::kRangeScan;
  plan.scans_whole_keys = true;
  store::KeyValues values;
  for (const Value& key : keys) {
    if (SetDeclaredKey(*plan.rule, key, values))
      store::AppendPlainKey(plan.keys.emplace_back(), key);
  }
}

Status ScanGivenKeys(Plan& plan) {
  const QuerySpec& spec = plan.spec;
  if (spec.sharding_keys.size() > limits::kPlanKeys) {
    return Fail(Code::kTooLarge, "there are {} sharding keys; read at most {} at a time",
                spec.sharding_keys.size(), limits::kPlanKeys);
  }
  KeyList keys;
  for (const std::string_view text : spec.sharding_keys) {
    SHEAF_ASSIGN(keys.emplace_back(), AsValueOf(plan.rule->key, Value::String(text)));
  }
  ScanKeys(plan, keys);
  plan.sort_start = spec.sort_start;
  plan.sort_end = spec.sort_end;
  return {};
}

}  // namespace

Status PlanDeclaredTable(Plan& plan) {
  const QuerySpec& spec = plan.spec;
  if (!spec.sharding_keys.empty()) return ScanGivenKeys(plan);
  if (spec.filter == nullptr || spec.total_segments != 1) return {};
  const store::KeyRule& rule = *plan.rule;
  const std::vector<expr::Constraint> terms = spec.filter->Constraints();
  const store::KeyColumn name{std::string(NameOf(SystemAttribute::kName)), FieldType::kString};
  const bool may_look_up = spec.order_by.empty();
  if (const std::optional<KeyList> names = ValuesAllowed(terms, name); names && may_look_up) {
    LookUpNames(plan, *names);
  } else if (const std::optional<KeyList> keys = ValuesAllowed(terms, rule.key)) {
    const std::optional<KeyList> sorting_keys =
        rule.sorting_key.exists() ? ValuesAllowed(terms, rule.sorting_key) : KeyList();
    if (may_look_up && sorting_keys && AreFewNames(*keys, *sorting_keys)) {
      LookUpKeys(plan, *keys, *sorting_keys);
    } else {
      ScanKeys(plan, *keys);
    }
  }
  return {};
}

}  // namespace sheaf::table
