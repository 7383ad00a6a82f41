#include <algorithm>
#include <optional>

#include "base/limits.h"
#include "model/names.h"
#include "store/keys/names.h"
#include "store/scan/key_ranges.h"
#include "table/plan/planners.h"

namespace sheaf::table {
namespace {

using Test = expr::Constraint::Test;
using Texts = std::vector<std::string>;

// How a string or long key that equals `value` is written in a name.
std::optional<std::string> KeyTextOf(const Value& value) {
  if (value.type() == Value::Type::kString) return std::string(value.bytes());
  const std::optional<Value> number = store::KeyEqualTo(value, FieldType::kLong);
  return number ? std::optional(std::to_string(number->as_int())) : std::nullopt;
}

std::string InBucket(std::string_view key, std::uint32_t bucket) {
  return fmt::format("{}_{}", key, bucket);
}

class NamedPlanner {
 public:
  explicit NamedPlanner(Plan& plan) : plan_(plan), rule_(*plan.rule), buckets_(rule_.buckets) {}

  Status Make() && {
    const QuerySpec& spec = plan_.spec;
    if (!spec.sharding_keys.empty()) {
      SHEAF_TRY(ScanGivenKeys());
    } else if (spec.filter != nullptr && spec.total_segments == 1) {
      constraints_ = spec.filter->Constraints();
      const bool looks_up = spec.order_by.empty() && (LookUpByName() || LookUpByKey());
      if (!looks_up && !ScanByKey()) ScanByName();
    }
    std::erase_if(plan_.keys, [&](const std::string& key) {
      if (plan_.access == Access::kLookup) return !CheckName(key) || IsSchemaFile(key);
      return key.size() > limits::kNameBytes ||
             (!plan_.sort_end.empty() && plan_.sort_start >= plan_.sort_end);
    });
    return {};
  }

 private:
  // The fewest texts that the filter confines `attribute` to, less those too long for a name.
  std::optional<Texts> TextsOf(std::string_view attribute) const {
    std::optional<Texts> fewest;
    for (const expr::Constraint& constraint : constraints_) {
      if (constraint.attribute != attribute || constraint.test != Test::kOneOf) continue;
      std::optional<Texts> texts = Texts();
      for (const Value& value : constraint.values) {
        std::optional<std::string> text = KeyTextOf(value);
        if (!text) {
          texts.reset();
          break;
        }
        if (text->size() <= limits::kNameBytes) texts->push_back(*std::move(text));
      }
      if (texts && (!fewest || texts->size() < fewest->size())) fewest = std::move(texts);
    }
    return fewest;
  }

  // Writers agree on how to spell these two types alone.
  std::optional<Texts> TextsOf(const store::KeyColumn& key) const {
    if (key.type != FieldType::kString && key.type != FieldType::kLong) return std::nullopt;
    return TextsOf(key.name);
  }

  bool Choose(Access access, std::optional<Texts> keys) {
    if (!keys) return false;
    plan_.access = access;
    plan_.keys = *std::move(keys);
    return true;
  }

  // Some writers ignore buckets, so a plain name is tried as well.
  static std::optional<Texts> Names(const std::optional<Texts>& keys,
                                    const std::optional<Texts>& sorting_keys,
                                    std::uint32_t buckets) {
    if (!keys || !sorting_keys || 2 * keys->size() * sorting_keys->size() > limits::kPlanKeys) {
      return std::nullopt;
    }
    Texts names;
    for (const std::string& sorting : *sorting_keys) {
      for (const std::string& key : *keys) {
        names.push_back(store::JoinName(key, sorting));
        if (sorting.empty()) names.push_back(key);
        if (buckets == 0) continue;
        names.push_back(store::JoinName(InBucket(key, store::BucketOf(sorting, buckets)), sorting));
      }
    }
    return names;
  }

  std::optional<Texts> WithBuckets(std::optional<Texts> keys) const {
    if (!keys || keys->size() * (buckets_ + 1) > limits::kPlanKeys) return std::nullopt;
    for (std::size_t i = 0, plain = keys->size(); i < plain; ++i) {
      for (std::uint32_t b = 0; b < buckets_; ++b) keys->push_back(InBucket((*keys)[i], b));
    }
    return keys;
  }

  bool LookUpByName() {
    return Choose(Access::kLookup, TextsOf("__name")) ||
           Choose(Access::kLookup, Names(TextsOf("__sharding_key"), TextsOf("__sorting_key"), 0));
  }

  bool LookUpByKey() {
    std::optional<Texts> keys = TextsOf(rule_.key);
    if (keys && rule_.sorting_key.exists()) {
      keys = Names(keys, TextsOf(rule_.sorting_key), buckets_);
    }
    return Choose(Access::kLookup, std::move(keys));
  }

  bool ScanByKey() {
    if (!Choose(Access::kRangeScan, WithBuckets(TextsOf(rule_.key)))) return false;
    plan_.scans_whole_keys = true;
    // Names are in text order, which is not the order of any other type.
    if (rule_.sorting_key.type != FieldType::kString) return true;
    for (const expr::Constraint& constraint : constraints_) {
      if (constraint.attribute == rule_.sorting_key.name) Narrow(constraint);
    }
    return true;
  }

  // The store itself turns the other terms on names into bounds.
  void ScanByName() {
    if (Choose(Access::kRangeScan, TextsOf("__sharding_key"))) return;
    for (const auto& [attribute, test, values] : constraints_) {
      if (attribute != "__name" || test != Test::kStartsWith ||
          values[0].type() != Value::Type::kString) {
        continue;
      }
      const store::NameParts start = store::SplitName(values[0].bytes());
      if (start.sorting_key) Choose(Access::kRangeScan, Texts{std::string(start.sharding_key)});
    }
  }

  Status ScanGivenKeys() {
    const QuerySpec& spec = plan_.spec;
    Texts keys;
    for (const std::string_view key : spec.sharding_keys) {
      if (key.size() <= limits::kNameBytes) keys.emplace_back(key);
    }
    if (!Choose(Access::kRangeScan, WithBuckets(std::move(keys)))) {
      return Fail(Code::kTooLarge, "there are {} sharding keys; read at most {} at a time",
                  spec.sharding_keys.size(), limits::kPlanKeys / (buckets_ + 1));
    }
    plan_.sort_start = spec.sort_start;
    plan_.sort_end = spec.sort_end;
    return {};
  }

  void Narrow(const expr::Constraint& constraint) {
    const auto is_string = [](const Value& value) { return value.type() == Value::Type::kString; };
    if (constraint.values.empty() || !std::ranges::all_of(constraint.values, is_string)) return;
    const auto [lowest, highest] = std::ranges::minmax(constraint.values, {}, &Value::bytes);
    const std::string text(lowest.bytes());
    const std::string just_after = std::string(highest.bytes()) + '\0';
    switch (constraint.test) {
      case Test::kOneOf: return Narrow(text, just_after);
      case Test::kLess: return Narrow("", text);
      case Test::kLessOrEqual: return Narrow("", just_after);
      case Test::kGreater: return Narrow(just_after, "");
      case Test::kGreaterOrEqual: return Narrow(text, "");
      case Test::kStartsWith: return Narrow(text, text + '\xFF');  // A byte that UTF-8 never has.
    }
  }

  void Narrow(const std::string& start, const std::string& end) {
    plan_.sort_start = std::max(plan_.sort_start, start);
    if (!end.empty() && (plan_.sort_end.empty() || end < plan_.sort_end)) plan_.sort_end = end;
  }

  Plan& plan_;
  const store::KeyRule& rule_;
  const std::uint32_t buckets_;
  std::vector<expr::Constraint> constraints_;
};

}  // namespace

Status PlanNamedTable(Plan& plan) { return NamedPlanner(plan).Make(); }

}  // namespace sheaf::table
