// The input is a text, read both as a condition and as an update, and run on an item of every type.
#include <algorithm>
#include <fstream>

#include "base/json.h"
#include "base/text.h"
#include "expr/expression.h"
#include "model/plain_json.h"
#include "tests/fuzz/target.h"

namespace sheaf::fuzz {
namespace {

Value Plain(std::string_view json) {
  static BlobStore blobs;
  return Must(ParsePlainJson(json, Marks::kAll, blobs));
}

const Attribute kBound[] = {
    {"b", Value::Blob("\1\xFF")},
    {"d", Value::Double(-0.5)},
    {"m", Plain(R"({"l": [1, "a", null, {"k": 2.5}], "f": {"$floats": [0.1, 2]},
                                            "ss": {"$set": ["a", "b"]}, "ns": {"$set": [1, 0.5]}})")},
    {"n", Value::Int(INT64_MIN)},
    {"s", Value::String("it's")}};

// The names are those that the language's own cases use most.
ItemView SampleItem() {
  static const std::string attributes = [] {
    expr::Update update;
    Must(update.Parse(
        "qty = 12; price = 2.5; city = 'Oslo'; ok = true; a = 9223372036854775807; n = :n; "
        "m = :m; l = m.l; f = m.f; ss = m.ss; ns = m.ns; d = decimal('19.99'); z = null(); "
        "x = nan; s = 'åse'; e = ''; t = 1700000000:250; b = blob('AQI='); "
        "v = init_array(4, 'int', a); arr = init_array(4, 'int', 3); w = init_array(4, 'double')",
        kBound));
    std::string encoded;
    Must(update.Apply(nullptr, expr::Update::Others::kKeep, {}, encoded));
    return encoded;
  }();
  static const AttributesView view = Must(AttributesView::Parse(attributes));
  return {.name = "ann.cart",
          .sharding_key = "ann",
          .sorting_key = "cart",
          .header = {.mtime = 42},
          .attributes = view};
}

// A test that passes the limit on work excludes nothing.
bool MayMatch(const expr::Condition& condition, const auto& item) {
  const Result<bool> matches = condition.Test(item);
  return !Accepted(matches) || *matches;
}

bool Satisfies(const ItemView& item, const expr::Constraint& constraint) {
  constexpr std::string_view kTests[] = {"a == :b", "a < :b",  "a <= :b",
                                         "a > :b",  "a >= :b", "starts(a, :b)"};
  const std::optional<Value> stored = item.Find(constraint.attribute);
  return stored && std::ranges::any_of(constraint.values, [&](const Value& value) {
           const Attribute bound{"b", value};
           const Attribute attribute{"a", *stored};
           expr::Condition test;
           Must(test.Parse(kTests[static_cast<int>(constraint.test)], {&bound, 1}));
           return MayMatch(test, std::span(&attribute, 1));
         });
}

// A planner skips rows by the constraints and the terms, so neither may exclude one that matches.
void TryCondition(std::string_view text, const ItemView& item) {
  expr::Condition condition;
  if (!Accepted(condition.Parse(text, kBound))) return;
  Accepted(condition.Test(nullptr));
  const std::vector<expr::Constraint> constraints = condition.Constraints();
  std::vector<std::string_view> names = condition.Names();
  names.resize(names.size() / 2);
  const expr::Condition terms = condition.TermsOn(names);
  if (!condition.Test(&item).value_or(false)) return;
  Require(MayMatch(terms, &item), "an item that matches a condition matches some of its terms");
  for (const expr::Constraint& constraint : constraints) {
    Require(Satisfies(item, constraint), "an item that matches satisfies every constraint",
            constraint.attribute);
  }
}

void TryUpdate(std::string_view text, const ItemView& item) {
  expr::Update update;
  if (!Accepted(update.Parse(text, kBound))) return;
  std::string encoded;
  if (!Accepted(update.Apply(&item, expr::Update::Others::kKeep, {}, encoded))) return;
  const AttributesView outcome = Must(AttributesView::Parse(encoded));
  for (std::size_t i = 0; i < outcome.size(); ++i) {
    const auto [name, value] = outcome[i];
    Must(CheckWritableAttribute(name));
    Require(i == 0 || outcome[i - 1].name < name, "attributes stay in order", name);
    Require(value.type() != Value::Type::kString || IsUtf8(value.bytes()), "strings stay UTF-8");
    Require(value.type() != Value::Type::kTimestamp ||
                (value.as_time().nanos >= 0 && value.as_time().nanos < kNanosPerSecond),
            "a timestamp's nanoseconds are within a second");
  }
}

void RunExpression(std::string_view text) {
  if (!IsUtf8(text)) return;  // Every protocol refuses it sooner.
  TryCondition(text, SampleItem());
  TryUpdate(text, SampleItem());
}

Seeds LanguageCases() {
  Seeds seeds;
  JsonParser parser;
  std::ifstream cases(TESTS_FOLDER "/expr/cases.jsonl");
  for (std::string line; std::getline(cases, line);) {
    const Json json = Must(parser.Parse(line));
    for (const std::string_view member : {"filter", "update"}) {
      if (const auto text = json.Find(member)) seeds.emplace_back(text->AsString().value());
    }
  }
  return seeds;
}

const Target kExpressions("expressions", RunExpression, LanguageCases);

}  // namespace
}  // namespace sheaf::fuzz
