#include "store/scan/key_ranges.h"

#include <cmath>

#include "base/text.h"
#include "model/key_tuple.h"

namespace sheaf::store {
namespace {

using engine::KeyRange;
using ConstraintTest = expr::Constraint::Test;

// From here up, a filter finds one double equal to several integers.
constexpr std::int64_t kFirstInexactInteger = std::int64_t{1} << 53;

std::string SortedSuffix(std::string_view text) { return std::string(1, kSorted).append(text); }

// A bare name has the empty sorting key.
std::string SuffixFromText(std::string_view text) {
  return text.empty() ? kItemSuffixes.begin : SortedSuffix(text);
}

std::string SuffixOfValue(const Value& value) {
  std::string suffix(1, kSorted);
  AppendKeyPart(suffix, value);
  return suffix;
}

// `equal` holds the suffixes that equal the constant or, for kStartsWith, start with it.
KeyRange SuffixesWhere(ConstraintTest test, const KeyRange& equal) {
  switch (test) {
    case ConstraintTest::kLess: return {kItemSuffixes.begin, equal.begin};
    case ConstraintTest::kLessOrEqual: return {kItemSuffixes.begin, equal.end};
    case ConstraintTest::kGreater: return {equal.end, kItemSuffixes.end};
    case ConstraintTest::kGreaterOrEqual: return {equal.begin, kItemSuffixes.end};
    case ConstraintTest::kOneOf:
    case ConstraintTest::kStartsWith: break;
  }
  return equal;
}

bool IsOrderedNumber(const Value& value) {
  return value.is_number() &&
         (value.type() != Value::Type::kDouble || !std::isnan(value.as_double()));
}

// Whether a filter compares the number with keys of this type by their exact values.
bool ComparesExactly(const Value& number, FieldType type) {
  if (number.type() == Value::Type::kDouble && type == FieldType::kLong) {
    return std::abs(number.as_double()) < static_cast<double>(kFirstInexactInteger);
  }
  return number.type() != Value::Type::kInt || type != FieldType::kDouble ||
         (number.as_int() > -kFirstInexactInteger && number.as_int() < kFirstInexactInteger);
}

std::optional<KeyRange> SuffixesEqualTo(const Value& constant, ConstraintTest test,
                                        FieldType type) {
  if (test == ConstraintTest::kStartsWith) {
    if (type != FieldType::kString || constant.type() != Value::Type::kString) return std::nullopt;
    std::string prefix(1, kSorted);
    AppendKeyPrefix(prefix, constant.bytes());
    return KeyRange::Prefixed(prefix);
  }
  // A number between two keys is a bound all the same.
  const bool is_bound =
      IsNumber(type) && IsOrderedNumber(constant) && ComparesExactly(constant, type);
  const std::optional<Value> key = is_bound ? constant : KeyEqualTo(constant, type);
  if (!key) return std::nullopt;
  const std::string suffix = SuffixOfValue(*key);
  return KeyRange{suffix, After(suffix)};
}

Result<std::string> SuffixOfBound(const KeyColumn& column, const Value& bound) {
  if (IsNumber(column.type)) {
    for (const FieldType type : {column.type, FieldType::kDecimal, FieldType::kDouble}) {
      if (const std::optional<Value> number = AsKeyType(bound, type)) return SuffixOfValue(*number);
    }
  }
  SHEAF_ASSIGN(const Value key, AsValueOf(column, bound));
  return SuffixOfValue(key);
}

// The groups in which items have this __sharding_key.
void AddGroupsNamed(const KeyRule& rule, std::string_view text, Ranges& ranges) {
  if (!rule.is_declared()) {
    if (!SplitName(text).sorting_key) ranges.push_back(PositionsOfGroup(text));
    return;
  }
  std::string label;
  AppendLabelOfFile(label, text);
  ranges.push_back(PositionsOfGroup(label));
  KeyValues values;
  if (!ParseDeclaredKey(rule, text, values)) return;
  label.clear();
  AppendLabelOfKey(label, values.key);
  ranges.push_back(PositionsOfGroup(label));
}

}  // namespace

KeyRange PositionsOfGroup(std::string_view label) {
  const std::string group(Position::StartOfGroup(label).bytes());
  return {group + kItemSuffixes.begin, group + kItemSuffixes.end};
}

Ranges SuffixesBelowName(std::string_view key, std::string_view start, std::string_view end) {
  const std::optional<std::string_view> rest = SplitName(key).sorting_key;
  if (!rest) return {{SuffixFromText(start), end.empty() ? kItemSuffixes.end : SortedSuffix(end)}};
  // The rest of the key starts the sorting key, and the bounds apply to what follows it.
  Ranges ranges = {{SortedSuffix(JoinName(*rest, start)),
                    end.empty() ? KeyRange::Prefixed(SortedSuffix(JoinName(*rest, ""))).end
                                : SortedSuffix(JoinName(*rest, end))}};
  if (start.empty()) ranges.push_back({SortedSuffix(*rest), After(SortedSuffix(*rest))});
  return ranges;
}

Result<Ranges> SuffixesBetweenKeys(const KeyRule& rule, const std::optional<Value>& start,
                                   const std::optional<Value>& end) {
  if ((start || end) && !rule.sorting_key.exists()) {
    return Invalid("the table has no sorting key; leave out the bounds");
  }
  KeyRange range = kItemSuffixes;
  if (start) {
    SHEAF_ASSIGN(range.begin, SuffixOfBound(rule.sorting_key, *start));
  }
  if (end) {
    SHEAF_ASSIGN(range.end, SuffixOfBound(rule.sorting_key, *end));
  }
  return Ranges{std::move(range)};
}

std::optional<Ranges> PositionsAllowedBy(const KeyCodec& codec, const expr::Constraint& term) {
  const KeyRule& rule = codec.rule();
  const std::optional<SystemAttribute> attribute = FindSystemAttribute(term.attribute);
  const bool on_key = rule.is_declared() && term.attribute == rule.key.name;
  if (term.test != ConstraintTest::kOneOf || (!on_key && attribute != SystemAttribute::kName &&
                                              attribute != SystemAttribute::kShardingKey)) {
    return std::nullopt;
  }
  Ranges ranges;
  for (const Value& constant : term.values) {
    const std::optional<Value> key =
        KeyEqualTo(constant, on_key ? rule.key.type : FieldType::kString);
    if (!key) return std::nullopt;
    if (on_key) {
      std::string label;
      AppendLabelOfKey(label, *key);
      ranges.push_back(PositionsOfGroup(label));
    } else if (attribute == SystemAttribute::kName) {
      const Position position = codec.PositionOf(key->bytes());
      ranges.push_back({std::string(position.bytes()), After(position.bytes())});
    } else {
      AddGroupsNamed(rule, key->bytes(), ranges);
    }
  }
  return ranges;
}

std::optional<Ranges> SuffixesAllowedBy(const KeyRule& rule, const expr::Constraint& term) {
  const std::string_view attribute = rule.is_declared() ? std::string_view(rule.sorting_key.name)
                                                        : NameOf(SystemAttribute::kSortingKey);
  if (term.attribute != attribute) return std::nullopt;
  Ranges ranges;
  for (const Value& constant : term.values) {
    std::optional<KeyRange> equal;
    if (rule.is_declared()) {
      equal = SuffixesEqualTo(constant, term.test, rule.sorting_key.type);
    } else if (constant.type() == Value::Type::kString) {
      const std::string suffix = SortedSuffix(constant.bytes());
      equal = {SuffixFromText(constant.bytes()), term.test == ConstraintTest::kStartsWith
                                                     ? KeyRange::Prefixed(suffix).end
                                                     : After(suffix)};
    }
    if (!equal) return std::nullopt;
    ranges.push_back(SuffixesWhere(term.test, *equal));
  }
  return ranges;
}

std::optional<Value> KeyEqualTo(const Value& constant, FieldType type) {
  // A filter never reads text as another type, as AsKeyType would.
  if ((constant.type() == Value::Type::kString) != (type == FieldType::kString))
    return std::nullopt;
  if (constant.is_number() && !ComparesExactly(constant, type)) return std::nullopt;
  return AsKeyType(constant, type);
}

}  // namespace sheaf::store
