#include "store/keys/key_attributes.h"

#include <algorithm>
#include <cmath>

#include "base/bytes.h"
#include "base/text.h"

namespace sheaf::store {
namespace {

// storey spells a time without a zone by the writer's clock, and stores the instant.
bool IsLocalTimeOf(Timestamp time, std::string_view text) {
  constexpr std::int64_t kZoneStep = 15 * 60;
  constexpr std::int64_t kFurthestZone = 14 * 3600;
  const std::optional<Value> named = ParseSpelled(text, FieldType::kTimestamp);
  if (!named || text.find('+') != std::string_view::npos) return false;
  const Timestamp local = named->as_time();
  return time.seconds >= local.seconds - kFurthestZone &&
         time.seconds <= local.seconds + kFurthestZone &&
         (time.seconds - local.seconds) % kZoneStep == 0 && time.nanos / 1000 == local.nanos / 1000;
}

// Whether a stored attribute fits the part of a name that holds it.
bool FitsName(const std::optional<Value>& value, const KeyColumn& column, std::string_view text) {
  if (!value) return false;
  const Value::Type type = value->type();
  if (type == Value::Type::kString) return value->bytes() == text;
  if (type == Value::Type::kDouble && !DependsOnSpelling(column.type) && text.ends_with(".0")) {
    // A lookup of such a number goes to the name without the fraction.
    return false;
  }
  if (IsSpelled(*value, text)) return true;
  if (type == Value::Type::kTimestamp) return IsLocalTimeOf(value->as_time(), text);
  return type == Value::Type::kInt && column.type == FieldType::kDouble &&
         IsSpelled(Value::Double(static_cast<double>(value->as_int())), text);
}

// "007" is not the name of 7, since no lookup of 7 would find it.
std::optional<Value> ValueInName(const KeyColumn& column, std::string_view text) {
  const std::optional<Value> value = ParseSpelled(text, column.type);
  return value && IsSpelled(*value, text) ? value : std::nullopt;
}

// One way to read a name as two keys.
struct NameReading {
  NameReading(std::string_view name, std::size_t period, std::uint32_t buckets)
      : bucketed_key(name.substr(0, period)), key(bucketed_key), sorting(name.substr(period + 1)) {
    if (buckets == 0) return;
    const std::string suffix = fmt::format("_{}", BucketOf(sorting, buckets));
    if (key.ends_with(suffix)) key.remove_suffix(suffix.size());
  }

  // Some writers ignore buckets, and a key of theirs may end as a suffix does.
  bool FitsKey(const std::optional<Value>& value, const KeyColumn& column) const {
    return FitsName(value, column, key) ||
           (key.size() != bucketed_key.size() && FitsName(value, column, bucketed_key));
  }

  std::string_view bucketed_key;
  std::string_view key;
  std::string_view sorting;
};

std::optional<Value> UnlessNull(const std::optional<Value>& value) {
  return value && value->is_null() ? std::nullopt : value;
}

std::string DescribeCell(const std::optional<Value>& value) {
  return value ? DescribeKey(*value) : "null";
}

}  // namespace

void KeyAttributes::Complete(const KeyRule& rule, ItemView& item) {
  key_bytes_.reset();
  if (!IsRow(item)) return;
  set_.clear();
  removed_.clear();
  if (!rule.is_declared() && rule.sorting_key.exists()) {
    CompleteCompoundKey(rule, item);
  } else if (!rule.is_declared() && rule.key.exists()) {
    CompleteSimpleKey(rule, item);
  }
  Finish(rule, item);
}

void KeyAttributes::CompletePartitions(const KeyRule& rule, ItemView& item) {
  set_.clear();
  removed_.clear();
  Finish(rule, item);
}

void KeyAttributes::Finish(const KeyRule& rule, ItemView& item) {
  for (const auto& given : rule.partition_values) CompletePartition(*given, item);
  if (set_.empty() && removed_.empty()) return;
  // An item that is at its limits has no room for more, and stays as it is.
  if (const Result<std::string_view> encoded = Rewrite(item.attributes)) {
    item.attributes = AttributesView::Parse(*encoded).value_or(item.attributes);
  }
}

void KeyAttributes::CompleteSimpleKey(const KeyRule& rule, const ItemView& item) {
  if (FitsName(item.attributes.Find(rule.key.name, key_hint_), rule.key, item.name)) return;
  if (const std::optional<Value> key = ValueInName(rule.key, item.name)) {
    set_.push_back({rule.key.name, *key});
  } else {
    HideStale(rule.key, item);
  }
}

// Only keys of these types are sought by name, where a stale one would not be found.
void KeyAttributes::HideStale(const KeyColumn& column, const ItemView& item) {
  const bool is_sought = column.type == FieldType::kLong || column.type == FieldType::kString;
  if (is_sought && item.attributes.Find(column.name)) removed_.push_back(column.name);
}

void KeyAttributes::CompleteCompoundKey(const KeyRule& rule, const ItemView& item) {
  const std::string_view name = item.name;
  const std::optional<Value> key = item.attributes.Find(rule.key.name, key_hint_);
  const std::optional<Value> sorting = item.attributes.Find(rule.sorting_key.name, sorting_hint_);
  const auto next_period = [&](std::size_t after) { return name.find(kKeySeparator, after + 1); };
  const std::size_t first = name.find(kKeySeparator);
  if (first == std::string_view::npos) {
    key_bytes_ = name.size();
    if (sorting && *sorting != Value::String("")) removed_.push_back(rule.sorting_key.name);
    return CompleteSimpleKey(rule, item);
  }
  for (std::size_t at = first; at != std::string_view::npos; at = next_period(at)) {
    const NameReading reading(name, at, rule.buckets);
    if (reading.FitsKey(key, rule.key) && FitsName(sorting, rule.sorting_key, reading.sorting)) {
      key_bytes_ = at;
      return;
    }
  }

  // A reading that keeps one of the stored attributes beats those that keep neither.
  int best_score = -1;
  int readings = 0;
  std::size_t best = 0;
  bool key_fits = false;
  for (std::size_t at = first; at != std::string_view::npos; at = next_period(at)) {
    const NameReading reading(name, at, rule.buckets);
    const bool keeps_key = reading.FitsKey(key, rule.key);
    const bool keeps_sorting = FitsName(sorting, rule.sorting_key, reading.sorting);
    key_fits |= keeps_key;
    if ((!keeps_key && (at == 0 || !ValueInName(rule.key, reading.key))) ||
        (!keeps_sorting && !ValueInName(rule.sorting_key, reading.sorting))) {
      continue;
    }
    const int score = keeps_key || keeps_sorting;
    if (score > best_score) readings = 0, best_score = score, best = at;
    readings += score == best_score;
  }
  if (readings > 1) {
    if (key) removed_.push_back(rule.key.name);
    if (sorting) removed_.push_back(rule.sorting_key.name);
  }
  if (readings == 0) {
    if (!key_fits) HideStale(rule.key, item);
    if (key_fits) HideStale(rule.sorting_key, item);
  }
  if (readings != 1) return;
  key_bytes_ = best;
  const NameReading reading(name, best, rule.buckets);
  if (!reading.FitsKey(key, rule.key)) {
    set_.push_back({rule.key.name, *ValueInName(rule.key, reading.key)});
  }
  if (!FitsName(sorting, rule.sorting_key, reading.sorting)) {
    set_.push_back({rule.sorting_key.name, *ValueInName(rule.sorting_key, reading.sorting)});
  }
}

void KeyAttributes::CompletePartition(const PartitionValue& given, const ItemView& item) {
  const std::optional<Value> stored =
      UnlessNull(item.attributes.Find(given.column.name, partition_hint_));
  if (stored == given.value) return;
  if (stored && !given.is_certain) {
    std::string text;
    AppendPartitionText(text, stored);
    if (text == given.text) return;
  } else if (stored && stored->type() == Value::Type::kInt && given.value &&
             given.value == Value::Double(static_cast<double>(stored->as_int()))) {
    // A column that was widened still holds integers.
    return;
  }
  if (given.value) {
    set_.push_back({given.column.name, *given.value});
  } else {
    removed_.push_back(given.column.name);
  }
}

Result<std::string_view> KeyAttributes::Conform(const KeyRule& rule, const ItemName& name,
                                                std::string_view encoded,
                                                const AttributesView* kept, Conflict conflict) {
  SHEAF_ASSIGN(const AttributesView attributes, AttributesView::Parse(encoded));
  set_.clear();
  removed_.clear();
  const auto require = [&](const KeyColumn& column, const std::optional<Value>& wanted) -> Status {
    const std::optional<Value> found = attributes.Find(column.name);
    if (found == wanted || (!wanted && !UnlessNull(found))) return {};
    if (conflict == Conflict::kRefuse && found &&
        (!wanted || AsKeyType(*found, column.type) != wanted)) {
      return Invalid(
          "the item {} has {} as {}, and the write would make that {}; leave the attribute out, or "
          "move the item",
          Quote(name.text), DescribeCell(wanted), Quote(column.name), DescribeKey(*found));
    }
    if (!found && kept != nullptr && kept->Find(column.name)) {
      return Invalid("{} places the item in its table, and cannot be removed; delete the item",
                     Quote(column.name));
    }
    if (wanted) {
      set_.push_back({column.name, *wanted});
    } else {
      removed_.push_back(column.name);
    }
    return {};
  };
  SHEAF_TRY(require(rule.key, name.values.key));
  if (rule.sorting_key.exists()) SHEAF_TRY(require(rule.sorting_key, name.values.sorting_key));
  for (const auto& given : rule.partition_values) {
    if (!rule.is_declared()) break;
    const bool is_key = given->column == rule.key || given->column == rule.sorting_key;
    const Value& key = given->column == rule.key ? name.values.key : name.values.sorting_key;
    if (is_key && given->value != key) {
      return Invalid("the item {} does not belong in the partition {}={}; write it to its own",
                     Quote(name.text), given->column.name, given->text);
    }
    if (!is_key) SHEAF_TRY(require(given->column, given->value));
  }
  return set_.empty() && removed_.empty() ? encoded : Rewrite(attributes);
}

void KeyAttributes::Recycle() {
  sheaf::Recycle(encoded_);
  if (merged_.capacity() > 1024) std::vector<Attribute>().swap(merged_);
}

Result<std::string_view> KeyAttributes::Rewrite(const AttributesView& attributes) {
  SortAttributes(set_);
  std::ranges::sort(removed_);
  MergeAttributes(attributes, set_, removed_, merged_);
  SHEAF_TRY(EncodeAttributes(merged_, encoded_));
  return std::string_view(encoded_);
}

}  // namespace sheaf::store
