#include "api/dynamodb/items/legacy_members.h"

#include <algorithm>

#include "api/dynamodb/wire/values_in.h"
#include "base/text.h"

namespace sheaf::dynamodb {
namespace {

enum class Comparison : std::uint8_t {
  kEq,
  kNe,
  kLt,
  kLe,
  kGt,
  kGe,
  kBetween,
  kIn,
  kBeginsWith,
  kContains,
  kNotContains,
  kNull,
  kNotNull,
};

// For each Comparison, the test that it is or that it negates.
constexpr Term::Kind kTestOfComparison[] = {
    Term::Kind::kEqual,       Term::Kind::kNotEqual, Term::Kind::kLess,
    Term::Kind::kLessOrEqual, Term::Kind::kGreater,  Term::Kind::kGreaterOrEqual,
    Term::Kind::kBetween,     Term::Kind::kIn,       Term::Kind::kBeginsWith,
    Term::Kind::kContains,    Term::Kind::kContains, Term::Kind::kExists,
    Term::Kind::kExists};

std::optional<Comparison> ComparisonIn(const Input& entry) {
  return entry.Choice<Comparison>(
      "ComparisonOperator", {"EQ", "NE", "LT", "LE", "GT", "GE", "BETWEEN", "IN", "BEGINS_WITH",
                             "CONTAINS", "NOT_CONTAINS", "NULL", "NOT_NULL"});
}

Status CheckArguments(const Term& test, std::span<const Value> values) {
  using enum Term::Kind;
  const std::size_t wanted = test.kind == kExists ? 0 : test.kind == kBetween ? 2 : 1;
  if (test.kind == kIn ? values.empty() : values.size() != wanted) {
    return Invalid("Invalid number of argument(s) for the ComparisonOperator: it takes {}{}",
                   wanted, test.kind == kIn ? " or more" : "");
  }
  if (test.kind != kIn && test.kind != kContains) return CheckOperands(test);
  const DataType type = DataTypeOf(values.front());
  const auto has_type = [type](const Value& value) { return DataTypeOf(value) == type; };
  const bool is_scalar = IsKeyType(type) || (test.kind == kContains && type <= DataType::kNull);
  if (is_scalar && std::ranges::all_of(values, has_type)) return {};
  return Invalid("the ComparisonOperator takes strings, numbers or binaries, all of one type");
}

Result<Term> Compared(const DocumentPath& path, Comparison comparison,
                      std::span<const Value> values) {
  Term test = Term::Of(kTestOfComparison[static_cast<std::size_t>(comparison)], Term::Of(path));
  for (const Value& value : values) test.operands.push_back(Term::Of(value));
  SHEAF_TRY(CheckArguments(test, values));
  if (comparison == Comparison::kNull) return Term::Of(Term::Kind::kNot, std::move(test));
  if (comparison != Comparison::kNotContains) return test;
  return Term::Of(Term::Kind::kAnd, Term::Of(Term::Kind::kExists, Term::Of(path)),
                  Term::Of(Term::Kind::kNot, std::move(test)));
}

std::optional<Value> ValueMemberIn(const Input& entry, BlobStore& blobs) {
  const std::optional<Json> json = entry.json().Find("Value");
  return json ? std::optional(entry.faults().Take(DecodeValue(*json, blobs))) : std::nullopt;
}

Result<Term> Expectation(const DocumentPath& path, const Input& entry, BlobStore& blobs) {
  const std::optional<Comparison> comparison = ComparisonIn(entry);
  std::vector<Value> values = DecodeValues(entry, "AttributeValueList", {}, blobs);
  const std::optional<Value> value = ValueMemberIn(entry, blobs);
  const std::optional<bool> exists = entry.Flag("Exists");
  if (entry.Has("AttributeValueList") && (value || !comparison)) {
    return Invalid("AttributeValueList needs a ComparisonOperator, and cannot be used with Value");
  }
  if (value) values.push_back(*value);
  if (comparison && exists) return Invalid("Exists and ComparisonOperator cannot be used together");
  if (comparison) return Compared(path, *comparison, values);
  if (exists.value_or(true) == value.has_value()) {
    return Compared(path, value ? Comparison::kEq : Comparison::kNull, values);
  }
  return Invalid("Value must be provided when Exists is true, and cannot be used when it is false");
}

Result<Term> Filter(const DocumentPath& path, const Input& entry, BlobStore& blobs) {
  const std::optional<Comparison> comparison = ComparisonIn(entry.Require("ComparisonOperator"));
  return Compared(path, comparison.value_or(Comparison::kEq),
                  DecodeValues(entry, "AttributeValueList", {}, blobs));
}

Result<UpdateAction> AttributeUpdate(const DocumentPath& path, const Input& entry,
                                     BlobStore& blobs) {
  using enum UpdateAction::Kind;
  constexpr UpdateAction::Kind kKinds[] = {kSet, kLegacyAdd, kDelete};
  const auto kind = kKinds[entry.Choice("Action", {"PUT", "ADD", "DELETE"}).value_or(0)];
  if (const auto value = ValueMemberIn(entry, blobs))
    return UpdateAction{kind, path, Term::Of(*value)};
  if (kind == kDelete) return UpdateAction{kRemove, path};
  return Invalid("Only DELETE action is allowed when no attribute value is specified");
}

// Reads a map from attributes' names to objects.
template <typename T>
std::vector<T> EntriesIn(const Input& input, std::string_view member, BlobStore& blobs,
                         Result<T> (*read)(const DocumentPath&, const Input&, BlobStore&)) {
  std::vector<T> entries;
  const std::optional<Input> map = input.Object(member);
  if (!map) return entries;
  map->ForEachMember([&](std::string_view name, Json json) {
    const DocumentPath path{input.faults().Take(AttributeName::Of(name, blobs))};
    const std::optional<Input> entry = input.AsObject(member, json);
    if (!entry) return;
    Result<T> decoded = read(path, *entry, blobs);
    if (decoded) return entries.push_back(*std::move(decoded));
    input.faults().Note(Within(
        fmt::format("One or more parameter values were invalid: {} of {}", member, Quote(name)),
        std::move(decoded.error())));
  });
  return entries;
}

}  // namespace

Term LegacyCondition(const Input& input, std::string_view member, bool takes_operator,
                     BlobStore& blobs) {
  Term all{.operands =
               EntriesIn(input, member, blobs, member == "Expected" ? Expectation : Filter)};
  if (!takes_operator) return all;
  const std::optional<bool> is_or = input.Choice<bool>("ConditionalOperator", {"AND", "OR"});
  if (is_or && all.operands.empty()) {
    input.faults().Note(
        Invalid("ConditionalOperator can only be used when {} has entries", member));
  }
  if (is_or.value_or(false)) all.kind = Term::Kind::kOr;
  return all;
}

Update LegacyUpdate(const Input& input, std::string_view member, BlobStore& blobs) {
  Update update = EntriesIn(input, member, blobs, AttributeUpdate);
  input.faults().Note(SortUpdate(update));
  return update;
}

Projection LegacyProjection(const Input& input, std::string_view member, BlobStore& blobs) {
  Projection paths;
  for (const std::string_view name : input.Texts(member, {1}, {})) {
    paths.push_back({input.faults().Take(AttributeName::Of(name, blobs))});
  }
  if (!SortProjection(paths)) input.faults().Note(Invalid("{} has a duplicate value", member));
  return paths;
}

}  // namespace sheaf::dynamodb
