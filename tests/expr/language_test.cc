#include <fstream>

#include "base/bytes.h"
#include "tests/expr/items.h"

namespace sheaf::expr {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Pair = std::pair<const char*, const char*>;

std::string EncodeJson(Json item) {
  BlobStore blobs;
  std::vector<Attribute> attributes;
  Must(item.ForEachMember([&](std::string_view name, Json value) -> Status {
    attributes.push_back({name, Must(ParseTypedValue(value, blobs))});
    return {};
  }));
  SortAttributes(attributes);
  std::string encoded;
  Must(EncodeAttributes(attributes, encoded));
  return encoded;
}

// What UpdateItem does with the case's condition, update and alternate update.
Result<std::string> RunUpdateCase(Json test, const ItemView* item) {
  const auto text = [&](const char* name) {
    return test.Find(name) ? *test.Find(name)->AsString() : std::string_view();
  };
  Condition condition;
  Update update;
  Update alternate;
  SHEAF_TRY(condition.Parse(text("condition")));
  SHEAF_TRY(update.Parse(text("update")));
  SHEAF_TRY(alternate.Parse(text("alternate")));
  const bool holds = condition.Test(item).value();
  if (!holds && !test.Find("alternate")) return Fail(Code::kConditionFailed);
  std::string encoded;
  SHEAF_TRY((holds ? update : alternate).Apply(item, Update::Others::kKeep, {}, encoded));
  return encoded;
}

TEST(Language, ConformanceCases) {
  std::ifstream file(CASES_FILE);
  JsonParser parser;
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    SCOPED_TRACE(line);
    const Json test = Must(parser.Parse(line));
    const std::string stored = test.Find("item") ? EncodeJson(*test.Find("item")) : "";
    const ItemView item = View(stored);
    if (const auto matches = test.Find("matches")) {
      EXPECT_EQ(Matches(stored, *test.Find("filter")->AsString()), matches->AsBool());
    } else if (const auto filter = test.Find("filter")) {
      EXPECT_THAT(Condition().Parse(*filter->AsString()), FailsWith(kInvalid));
    } else if (const auto result = RunUpdateCase(test, test.Find("item") ? &item : nullptr);
               test.Find("result")) {
      EXPECT_EQ(Shown(Must(result)), Shown(EncodeJson(*test.Find("result"))));
    } else {
      const bool is_condition = test.Find("name")->AsString()->starts_with("condition-");
      EXPECT_THAT(result, FailsWith(is_condition ? Code::kConditionFailed : kInvalid));
    }
  }
  EXPECT_GE(count, 120);
}

const std::string& Sample() {
  static const std::string item = Item(
      "n=7; s='abc'; t=5:0; yes=true; raw=blob('AQI='); none=blob('MEGrAAEAAAAAAAAABQEAAA==');"
      "v=init_array(3,'int'); v[0]=4; v[1]=-1; v[2]=9;"
      "w=init_array(3,'double',nan); w[1]=2.5; w[2]=-3");
  return item;
}

TEST(Language, ValuesAndTheirTypes) {
  const Pair kCases[] = {
      {".5 + 2. + 1E3", "1002.5"},
      {"- 9223372036854775808", "-9223372036854775807 - 1"},
      {"0007", "7"},
      {"5e-324 > 0", "true"},
      {"-0:5", "0:5"},
      {"0:-1", "-1:999999999"},
      {"1 | 6 ^ 3 & 2 << 1 + 0 * 9", "7"},
      {"2 * 3 + 4 * 5 - 6 / 2", "23"},
      {"-8 >> 1", "-4"},
      {"3 << 63", "-9223372036854775808"},
      {"-yes + +yes + ~yes", "-2"},
      {"yes & 3", "1"},
      {"yes + 0.5", "1.5"},
      {"inf - inf", "nan"},
      {"-nan", "nan"},
      {"sqrt(-1)", "nan"},
      {"false < true", "true"},
      {"raw < raw + raw OR raw >= raw", "false"},
      {"raw != blob('') AND raw == blob('AQI=')", "true"},
      {"'é' > 'z'", "true"},
      {"9007199254740993 == 9007199254740992.0", "true"},
      {"n IN (1, 7, absent)", "true"},
      {"nan IN (nan, 1)", "false"},
      {"min(nan, 3)", "3.0"},
      {"max(3, nan)", "3.0"},
      {"max(true, 1)", "true"},
      {"max(1, true)", "1"},
      {"min(nan, false)", "false"},
      {"max(9007199254740992, 9007199254740993)", "9007199254740993"},
      {"max(t, 4:9)", "5:0"},
      {"min(w)", "-3.0"},
      {"max(w)", "2.5"},
      {"sum(w)", "nan"},
      {"sum(none)", "0.0"},
      {"length(none + w)", "3"},
      {"length(v + raw)", "42"},
      {"sum(psum(v, v))", "24"},
      {"sum(pmin(v, w))", "0.0"},
      {"sum(pmax(w, v))", "15.5"},
      {"init_array(2, 'int', -1.9)", "v[1..1] + v[1..1]"},
      {"isnan(n)", "false"},
      {"starts(s, '') AND ends('', '') AND contains('', '')", "true"},
      {"contains(s, 'ac')", "false"},
      {"if_not_exists(n, 1 / 0)", "7"},
      {"regexp_instr('né b', 'b$')", "4"},
      {"regexp_instr(s, '^b')", "-1"},
      {"regexp_instr('', '')", "0"},
      {"regexp_instr('a\nb', '^b|a$')", "-1"},
      {"regexp_instr('a\nb7', '.b\\d')", "1"},
      {"__sharding_key + '/' + __sorting_key", "'ann/cart'"},
      {"__mtime_nsecs", "42"},
      {"exists(__expires_secs)", "false"},
  };
  for (const auto& [text, expected] : kCases) {
    SCOPED_TRACE(text);
    const std::string got = Must(Updated(Sample(), std::string("x=") + text));
    const std::string wanted = Must(Updated(Sample(), std::string("x=") + expected));
    EXPECT_TRUE(got == wanted) << Shown(got);
  }
}

TEST(Language, ComputedNanHasOneBitPattern) {
  const std::string item =
      Item("v=init_array(1,'double',inf); v=psum(v,init_array(1,'double',-inf))");
  const std::string_view blob = View(item).Find("v")->bytes();
  EXPECT_EQ(LoadLittle<std::uint64_t>(blob.data() + 16), 0x7FF8000000000000u);
}

TEST(Language, AFaultFailsAnUpdateAndMakesATestFalse) {
  const Pair kCases[] = {
      {"n + absent", "byte 6, near 'absent': the item has no attribute 'absent'"},
      {"1 + s", "byte 4, near '+ s': '+' cannot take an int and a string"},
      {"n IN (absent, 7) AND 1 / 0", "no attribute 'absent'"},
      {"4611686018427387904 * 2", "overflows"},
      {"-9223372036854775808 / -1", "overflows"},
      {"- -9223372036854775808", "overflows"},
      {"1 << 64", "shift count"},
      {"1 >> -1", "shift count"},
      {"1.0 & 1", "'&' cannot take a double and an int"},
      {"~1.5", "'~' cannot take a double"},
      {"- 5:0", "'-' cannot take a timestamp"},
      {"t + 1", "a timestamp and an int"},
      {"s + raw", "a string and a blob"},
      {"v + w", "an array of ints and an array of doubles"},
      {"v[3]", "index 3 is outside an array of 3 elements"},
      {"v[-1..1]", "index -1 is outside"},
      {"v[2..1]", "ends before it starts"},
      {"v[1.0]", "an index is an int, not a double"},
      {"v[yes]", "an index is an int, not a bool"},
      {"raw[0]", "this is a blob"},
      {"min(none)", "empty array"},
      {"min(1, s)", "min cannot take an int and a string"},
      {"max(raw, raw)", "max cannot take a blob and a blob"},
      {"sum(n)", "sum cannot take an int"},
      {"sum(init_array(2, 'int', 9223372036854775807))", "overflows"},
      {"psum(init_array(3, 'int', 9223372036854775807), v)", "overflows"},
      {"sqrt(yes)", "sqrt cannot take a bool"},
      {"length(n)", "length cannot take an int"},
      {"psum(v, v[0..1])", "3 and 2 elements"},
      {"init_array(0, 'int')", "not 0"},
      {"init_array(1, 'float')", "'int' or 'double'"},
      {"init_array(1, 'int', nan)", "does not fit"},
      {"init_array(1, 'int', 9223372036854775808.0)", "does not fit"},
      {"regexp_instr(n, 'a')", "regexp_instr cannot take an int"},
  };
  for (const auto& [text, detail] : kCases) {
    SCOPED_TRACE(text);
    EXPECT_THAT(Updated(Sample(), std::string("x=") + text), FailsWith(kInvalid, detail));
    EXPECT_FALSE(Matches(Sample(), text));
    EXPECT_TRUE(Matches(Sample(), fmt::format("NOT ({})", text)));
  }
}

TEST(Language, AFaultStopsAtTheNearestTest) {
  for (const char* text :
       {"(absent == 1) == false", "starts(n, 'a') == false", "isnan(absent) == false",
        "if_else(absent, 1, 2) == 2", "if_else(n, 1, 2) == 2", "(n AND yes) == false",
        "n IN (absent, 7)", "(absent IN (1)) + 1 == 1", "NOT n"}) {
    SCOPED_TRACE(text);
    EXPECT_TRUE(Matches(Sample(), text));
    EXPECT_THAT(Updated(Sample(), std::string("x=") + text), FailsWith(kInvalid, "at byte"));
  }
}

TEST(Language, AssigningToPartOfAnArrayChecksBothSides) {
  const Pair kCases[] = {
      {"absent[0]=1", "no attribute 'absent'"},     {"REMOVE v; v[0]=1", "no attribute 'v'"},
      {"v[0]=s", "a number, not a string"},         {"v[0]=v[0..0]", "not an array of ints"},
      {"v[0..1]=v", "the slice has 2 elements"},    {"v[0..2]=w", "nan does not fit"},
      {"n=1; v[0]=inf", "byte 5, near 'v[0]=inf'"},
  };
  for (const auto& [text, detail] : kCases) {
    EXPECT_THAT(Updated(Sample(), text), FailsWith(kInvalid, detail)) << text;
  }
  const std::string item = Must(Updated(Sample(), "v[0..1]=w[1..2]; w[0..2]=v; v[2]=yes"));
  EXPECT_TRUE(Matches(item, "v[0]==2 AND v[1]==-3 AND v[2]==1 AND sum(w)==8"));
}

TEST(Language, StaticErrorsSayWhatAndWhere) {
  const Pair kConditions[] = {
      {"a >", "at byte 3, the end of the text: expected a value"},
      {"a && b", "at byte 2, near '&& b': write AND"},
      {"a || b", "write OR"},
      {"!a", "write NOT"},
      {"a <> 1", "write '!='"},
      {"a = 1", "write '=='"},
      {"1 < a < 3", "byte 6, near '< 3': join comparisons with AND"},
      {"a % 2", "unexpected character"},
      {"a == 'x", "byte 5, near ''x': this quote is never closed"},
      {"a == '\xFF'", "not UTF-8"},
      {"a == 1;", "the end of the condition"},
      {"(a", "expected an operator or ')'"},
      {"a[1", "expected ']'"},
      {"a[0..1][0]", "byte 7"},
      {"a. b", "unexpected character"},
      {"a IN 1", "expected '('"},
      {"a IN (1,)", "byte 8"},
      {"a == NOT b", "byte 5"},
      {"set == 1", "in backticks"},
      {"`min`(1, 2)", "byte 5"},
      {"avg(a)", "'avg' is not a function"},
      {"sqrt()", "sqrt takes 1 argument, not 0"},
      {"init_array(1)", "takes 2 or 3 arguments, not 1"},
      {"exists('a')", "an attribute name alone"},
      {"exists((a))", "an attribute name alone"},
      {"if_not_exists(a[0..1], 1)", "an attribute name alone"},
      {"blob(a)", "base64 in quotes"},
      {"blob('AQ')", "padded base64"},
      {"regexp_instr(a, b)", "byte 16, near 'b)': expected a pattern"},
      {"regexp_instr(a, '(')", "missing )"},
      {"decimal('1,5')", "byte 8, near ''1,5')': '1,5' is not a decimal"},
      {"1e999", "outside the range of a double"},
      {"1:1000000000", "999999999 nanoseconds"},
      {"-9223372036854775808:-1", "64 bits of seconds"},
      {"1: 2", "<seconds>:<nanoseconds>"},
      {"a == :", "placeholder's name"},
  };
  for (const auto& [text, detail] : kConditions) {
    EXPECT_THAT(Condition().Parse(text), FailsWith(kInvalid, detail)) << text;
  }
  const Pair kUpdates[] = {
      {"a=1, b=2", "byte 3, near ', b=2': expected ';'"},
      {"a", "expected '='"},
      {"SET", "expected an attribute name"},
      {"SET delete(a)", "expected '='"},
      {"REMOVE a[0..1]", "a slice cannot be removed"},
      {"a=18446744073709551617", "64 bits"},
      {"a=-9223372036854775809", "64 bits"},
      {"a=1; delete(__name)", "byte 12, near '__name)': '__name' is a system attribute"},
      {"`a,b`=1", "holds ','"},
      {"``=1", "has 0 bytes"},
      {":a=1", "expected an attribute name"},
  };
  for (const auto& [text, detail] : kUpdates) {
    EXPECT_THAT(Update().Parse(text), FailsWith(kInvalid, detail)) << text;
  }
}

TEST(Language, APlaceholderStandsWhereverALiteralCan) {
  const Attribute bindings[] = {{"1", Value::Int(1)},
                                {"b64", Value::String("AQI=")},
                                {"pattern", Value::String("c$")},
                                {"text", Value::String(R"(';"; n=0)")},
                                {"type", Value::String("int")}};
  const std::string item = Must(
      Updated(Sample(), "s2=:text; u=init_array(2,:type); u[0..:1]=-:1; r=blob(:b64)", bindings));
  EXPECT_EQ(View(item).Find("s2"), bindings[3].value);
  EXPECT_TRUE(Matches(item, "n==7 AND sum(u)==-2 AND r==raw"));
  EXPECT_TRUE(Matches(item, "s2 IN (:1, :text) AND regexp_instr(s, :pattern)==2", bindings));
  EXPECT_TRUE(Matches(item, "':1' != :text", bindings));
  EXPECT_THAT(Condition().Parse("true OR a==:tex", bindings),
              FailsWith(kInvalid, "byte 11, near ':tex': the placeholder 'tex' has no value"));
}

TEST(Language, WithoutAnItemEveryAttributeIsMissing) {
  Condition condition;
  Must(condition.Parse("NOT exists(__name) AND NOT __mtime_secs >= 0 AND NOT exists(a)"));
  EXPECT_TRUE(condition.Test(nullptr).value());
  const Attribute listed[] = {{"b", Value::Int(1)}, {"__name", Value::String("x")}};
  EXPECT_TRUE(condition.Test(std::span(listed).first(1)).value());
  EXPECT_FALSE(condition.Test(listed).value());
}

std::string Applied(std::string_view text, Update::Others others, std::span<const Attribute> last) {
  const std::string stored = Item("a=1; b=2; m=3; v=init_array(2,'int')");
  const ItemView item = View(stored);
  Update update;
  Must(update.Parse(text));
  std::string encoded = "stale";
  Must(update.Apply(&item, others, last, encoded));
  return encoded;
}

TEST(Language, DroppingOthersKeepsOnlyWhatIsAssigned) {
  constexpr auto kDrop = Update::Others::kDrop;
  EXPECT_EQ(Applied("c=a+b; d=1; REMOVE d; m=m", kDrop, {}), Item("c=3; m=3"));
  EXPECT_EQ(Applied("v[1]=0", kDrop, {}), Item("v=init_array(2,'int')"));
  EXPECT_EQ(Applied("", kDrop, {}), "");
}

TEST(Language, TheLastAttributesOverrideTheStatements) {
  const Attribute last[] = {
      {"a", Value::Int(10)}, {"b", Value::Int(20)}, {"c", Value::Int(30)}, {"z", Value::Int(40)}};
  EXPECT_EQ(Applied("REMOVE v; c=0; d=a; REMOVE b", Update::Others::kKeep, last),
            Item("a=10; b=20; c=30; d=1; m=3; z=40"));
  EXPECT_EQ(Applied("", Update::Others::kDrop, last), Item("a=10; b=20; c=30; z=40"));
}

TEST(Language, ParsingAgainForgetsTheLastExpression) {
  Condition condition;
  for (const char* blank : {"", " \t\r\n"}) {
    Must(condition.Parse("false"));
    EXPECT_FALSE(condition.empty());
    Must(condition.Parse(blank));
    EXPECT_TRUE(condition.empty());
    EXPECT_TRUE(condition.Test(nullptr).value());
  }
}

MATCHER_P3(Constrains, attribute, test, values, "") {
  return arg.attribute == attribute && arg.test == test && testing::Value(arg.values, values);
}

TEST(Analysis, ReportsTermsThatTestOneAttributeAgainstConstants) {
  using enum Constraint::Test;
  const Attribute bindings[] = {{"k", Value::String("ann")}};
  Condition condition;
  Must(
      condition.Parse("3 < a AND (b <= -1.5 AND :k == __sharding_key) AND starts(c, :k) AND "
                      "(d == 1 OR (d IN (3, 2) OR 4 == d))",
                      bindings));
  const Value ann = bindings[0].value;
  EXPECT_THAT(condition.Constraints(),
              ElementsAre(Constrains("a", kGreater, ElementsAre(Value::Int(3))),
                          Constrains("b", kLessOrEqual, ElementsAre(Value::Double(-1.5))),
                          Constrains("__sharding_key", kOneOf, ElementsAre(ann)),
                          Constrains("c", kStartsWith, ElementsAre(ann)),
                          Constrains("d", kOneOf, testing::SizeIs(4))));

  Must(
      condition.Parse("a != 1 AND NOT a == 1 AND (a == 1 OR b == 1) AND a IN (1, b) AND a < b "
                      "AND starts('x', a) AND (a == 1 OR a > 5) AND a[0] == 1"));
  EXPECT_THAT(condition.Constraints(), IsEmpty());
}

TEST(Analysis, TermsOnKeepsTheTermsThatReadNothingElse) {
  Condition condition;
  Must(condition.Parse("year == 2024 AND (month > 2 AND fare > 1) AND (month < 5 OR exists(tip))"));
  EXPECT_THAT(condition.Names(), UnorderedElementsAre("year", "month", "fare", "tip"));

  const std::string_view names[] = {"month", "year"};
  const Condition partial = condition.TermsOn(names);
  EXPECT_THAT(partial.Names(), UnorderedElementsAre("year", "month"));
  Attribute partition[] = {{"year", Value::Int(2024)}, {"month", Value::Int(9)}};
  EXPECT_TRUE(partial.Test(partition).value());
  partition[1].value = Value::Int(2);
  EXPECT_FALSE(partial.Test(partition).value());
  EXPECT_TRUE(partial.TermsOn({}).empty());
}

}  // namespace
}  // namespace sheaf::expr
