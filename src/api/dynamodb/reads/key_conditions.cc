#include "api/dynamodb/reads/key_conditions.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::dynamodb {
namespace {

// The comparison that holds once its operands have changed sides.
Term::Kind Mirrored(Term::Kind kind) {
  using enum Term::Kind;
  switch (kind) {
    case kLess: return kGreater;
    case kLessOrEqual: return kGreaterOrEqual;
    case kGreater: return kLess;
    case kGreaterOrEqual: return kLessOrEqual;
    default: return kind;
  }
}

Status RequireKeyType(const KeyAttribute& key, const Value& value) {
  if (key.Takes(value)) return {};
  return Invalid(
      "One or more parameter values were invalid: Condition parameter type does not match schema "
      "type, for the key {}",
      Quote(GivenName(key.name)));
}

}  // namespace

std::optional<KeyTest> KeyTest::Of(const Term& term) {
  using enum Term::Kind;
  const bool compares = term.kind == kEqual || (term.kind >= kLess && term.kind <= kGreaterOrEqual);
  if (!compares && term.kind != kBetween && term.kind != kBeginsWith) return std::nullopt;
  const bool is_mirrored = compares && term.operands[0].kind == kValue;
  const Term& subject = term.operands[is_mirrored ? 1 : 0];
  const Term& first = term.operands[is_mirrored ? 0 : 1];
  const Term& last = is_mirrored ? first : term.operands.back();
  if (!subject.is_attribute() || first.kind != kValue || last.kind != kValue) return std::nullopt;
  return KeyTest{subject.path.name.stored, is_mirrored ? Mirrored(term.kind) : term.kind,
                 first.value, last.value};
}

Status KeyRange::Narrow(const KeyAttribute& key, const KeyTest& test) {
  using enum Term::Kind;
  SHEAF_TRY(RequireKeyType(key, test.value));
  SHEAF_ASSIGN(const Value first, key.Bound(test.value));
  SHEAF_ASSIGN(const Value last, test.kind == kBetween ? key.Bound(test.upper) : first);
  if (test.kind == kBeginsWith) {
    prefix = first;
    return {};
  }
  if (test.kind != kLess && test.kind != kLessOrEqual) lower = {first, test.kind != kGreater};
  if (test.kind != kGreater && test.kind != kGreaterOrEqual) upper = {last, test.kind != kLess};
  return {};
}

Status KeyRange::Pin(const KeyAttribute& key, const Value& value) {
  SHEAF_TRY(RequireKeyType(key, value));
  SHEAF_ASSIGN(equal.emplace_back(), key.Bound(value));
  return {};
}

store::KeyScan KeyRange::ToScan() const {
  return {.equal = equal, .lower = lower, .upper = upper, .prefix = prefix};
}

Result<std::vector<KeyTest>> KeyTestsOf(const Term& condition) {
  std::vector<const Term*> conjuncts;
  AddConjuncts(condition, conjuncts);
  std::vector<KeyTest> tests;
  for (const Term* const term : conjuncts) {
    const std::optional<KeyTest> test = KeyTest::Of(*term);
    if (!test) {
      return Invalid(
          "Query key condition not supported: join with AND tests of key attributes against "
          "values, "
          "by =, <, <=, >, >=, BETWEEN or begins_with");
    }
    if (tests.size() == 2 * limits::kIndexKeyColumns ||
        std::ranges::count(tests, test->name, &KeyTest::name) != 0) {
      return Invalid("KeyConditionExpressions must only contain one condition per key");
    }
    tests.push_back(*test);
  }
  return tests;
}

Result<KeyRange> RangeOf(KeySchema& schema, std::span<const KeyTest> tests) {
  KeyRange range;
  std::size_t used = 0;
  for (KeyAttribute& key : schema.attributes()) {
    if (used == tests.size() && !key.is_partition_key) break;
    const auto test = std::ranges::find(tests, key.name, &KeyTest::name);
    if (test == tests.end()) {
      return Invalid("Query condition missed key schema element: {}", GivenName(key.name));
    }
    if (key.type == FieldType::kNull && key.Takes(test->value)) {
      key.type = FieldTypeFor(DataTypeOf(test->value));
    }
    if (++used == tests.size() && !key.is_partition_key) {
      SHEAF_TRY(range.Narrow(key, *test));
    } else if (test->kind == Term::Kind::kEqual) {
      SHEAF_TRY(range.Pin(key, test->value));
    } else {
      return Invalid("Query key condition not supported: test {} with =",
                     Quote(GivenName(key.name)));
    }
  }
  if (used == tests.size()) return range;
  return Invalid(
      "Query key condition not supported: it tests an attribute that is no key; filter by that");
}

Result<std::vector<Attribute>> KeyInWhere(const KeySchema& table, const Term& where) {
  std::vector<const Term*> conjuncts;
  AddConjuncts(where, conjuncts);
  std::vector<Attribute> key;
  for (const Term* const term : conjuncts) {
    const std::optional<KeyTest> test = KeyTest::Of(*term);
    if (test && test->kind == Term::Kind::kEqual && table.Find(test->name) != nullptr) {
      key.push_back({test->name, test->value});
    }
  }
  SortAttributes(key);
  if (key.size() == table.attributes().size()) return key;
  return Invalid("Where clause does not contain a mandatory equality on all key attributes");
}

}  // namespace sheaf::dynamodb
