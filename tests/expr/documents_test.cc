// Paths, decimals, nulls and documents in expressions.
#include "base/limits.h"
#include "model/document.h"
#include "model/plain_json.h"
#include "tests/expr/items.h"

namespace sheaf::expr {
namespace {

using Case = std::pair<const char*, const char*>;

// The item that `json` spells, with marks.
std::string ItemOf(std::string_view json) {
  BlobStore blobs;
  std::vector<Attribute> attributes;
  for (const Attribute entry : MapView(Must(ParsePlainJson(json, Marks::kAll, blobs, 1)))) {
    attributes.push_back(entry);
  }
  std::string encoded;
  Must(EncodeAttributes(attributes, encoded));
  return encoded;
}

std::string Spelt(std::string_view encoded, std::string_view name) {
  std::string text;
  if (const auto value = View(encoded).Find(name)) AppendPlainJson(text, *value, Marks::kAll);
  return text;
}

const std::string& Order() {
  static const std::string item = ItemOf(R"({
      "price": {"$decimal": "19.99"}, "fine": 0.12345678901234567890123, "rough": 0.12345678901234568,
      "big": 18446744073709551617, "nil": null, "a.b": 1, "v": [1, 2, 3], "none": [],
      "f": {"$floats": [0.5, 0.1]}, "tags": ["x", 2, null], "nums": {"$list": [1.0, 2, 3]},
      "m": {"": 0, "in": 1, "two words": 2, "l": [{"k": "deep"}], "s": {"$set": ["a"]}},
      "ss": {"$set": ["a", "b"]}, "other": {"$set": ["b", "c"]}, "ns": {"$set": [10, 9, 0.1]}})");
  return item;
}

TEST(Documents, ValuesAndTheirTypes) {
  const Case kCases[] = {
      {"price - 0.1", R"({"$decimal":"19.89"})"},
      {"-price * 3 + true", R"({"$decimal":"-58.97"})"},
      {"decimal(2) / 3", "0.66666666666666666666666666666666666667"},
      {"price + 0.12345678901234567890123", "20.11345678901234567890123"},
      {"-0.12345678901234567890123 + fine", R"({"$decimal":"0"})"},
      {"0.12345678901234567890123", "0.12345678901234568"},
      {"decimal(0.12345678901234567890123)", "0.12345678901234567890123"},
      {"decimal(rough)", R"({"$decimal":"0.12345678901234568"})"},
      {"max(price, 20)", R"({"$decimal":"20"})"},
      {"min(nan, price)", R"({"$decimal":"19.99"})"},
      {"max(price, inf)", R"({"$double":"inf"})"},
      {"sqrt(decimal('6.25'))", "2.5"},
      {"init_array(1, 'int', -price)", "[-19]"},
      {"null()", "null"},
      {"if_not_exists(nil, 1)", "null"},
      {"m.l[0].k + m['l'][1 - 1].`k`", R"("deepdeep")"},
      {"m[''] + m.in + m.`two words` + `a.b`", "4"},
      {"if_not_exists(m.l[1].k, 'none')", R"("none")"},
      {"if_not_exists(m.in, 1 / 0)", "1"},
      {"tags[0..1]", R"(["x",2])"},
      {"tags + v[0..0] + tags[0..0]", R"(["x",2,null,1,"x"])"},
      {"none + tags", R"(["x",2,null])"},
      {"ss + other", R"({"$set":["a","b","c"]})"},
      {"ss - other", R"({"$set":["a"]})"},
      {"ss - ss + other", R"({"$set":["b","c"]})"},
      {"ss - ss", ""},
      {"length(tags) * 1000 + length(m) * 100 + length(ns) * 10 + length(f)", "3532"},
      {"sum(ns)", R"({"$decimal":"19.1"})"},
      {"max(nums)", "3.0"},
      {"min(ss + other)", R"("a")"},
      {"f[1]", "0.10000000149011612"},
      {"f + f[0..0]", R"({"$floats":[0.5,0.1,0.5]})"},
      {"psum(f[0..0], v[0..0])", "[1.5]"},
  };
  for (const auto& [text, expected] : kCases) {
    EXPECT_EQ(Spelt(Must(Updated(Order(), std::string("x=") + text)), "x"), expected) << text;
  }
}

TEST(Documents, ConditionsGoByValue) {
  for (const char* text : {
           "price == 19.99 AND price > 19 AND price < 1e300 AND price != nan",
           "fine == 0.12345678901234567890123 AND 0.12345678901234567890124 > fine",
           "fine != 0.12345678901234568 AND fine < rough",
           "rough == 0.12345678901234567890123",
           "fine IN (1, 0.12345678901234567890123) AND rough IN (1, 0.12345678901234567890123)",
           "NOT decimal(rough) IN (0.12345678901234567890123)",
           "0.12345678901234567890123 IN (1, decimal('0.12345678901234567890123'))",
           "big == 18446744073709551617 AND big > 18446744073709551616 AND -big < -1",
           "price IN ('a', 1, 19.99) AND 2 IN (1.5, 'a', decimal(2)) AND NOT price IN (19, 20.0)",
           "exists(nil) AND isnull(nil) AND nil == null() AND nil IN (1, null())",
           "NOT isnull(absent) AND NOT isnull(price) AND NOT nil != 1 AND NOT nil <= nil",
           "nums == v AND v == nums AND nums != tags AND m == m AND ss != other AND NOT ss != ns",
           ("nums IN (blob('AQ=='), "
            "blob('MEGrAAEAAAAYAAAAAwEAAAEAAAAAAAAAAgAAAAAAAAADAAAAAAAAAA=='))"),
           "NOT tags <= tags AND NOT m != tags",
           "contains(tags, 2.0) AND contains(tags, null()) AND NOT contains(tags, 'y')",
           "contains(ns, 0.1) AND contains(ns, 9) AND NOT contains(ns, 0.10000000000000000001)",
           "contains(ss, 'b') AND NOT contains(ss, 1) AND contains(v, 3) AND contains(f, 0.5)",
           "exists(m.l[0].k) AND exists(v[2]) AND NOT exists(v[3]) AND NOT exists(price.x)",
           "NOT m.absent == 1 AND NOT m.absent != 1 AND NOT exists(absent.x) AND NOT exists(a.b)",
       }) {
    EXPECT_TRUE(Matches(Order(), text)) << text;
  }
}

TEST(Documents, PathsAreSetAndRemoved) {
  const std::string item = ItemOf(R"({"d": {"l": [1, {"k": "v"}], "s": {"$set": [1]}}})");
  const Case kCases[] = {
      {"d.l[1].k = 2; d.s = null()", R"({"l":[1,{"k":2}],"s":null})"},
      {"d.l[length(d.l)] = 3; d.a = d.l[2]; REMOVE d.s", R"({"a":3,"l":[1,{"k":"v"},3]})"},
      {"REMOVE d.l[0]; delete(d.l[0].k); d.s = d.s - d.s", R"({"l":[{}]})"},
      {"REMOVE d.x.y; REMOVE d.l[9]; REMOVE d.l.x; REMOVE e.x; d = d.l", R"([1,{"k":"v"}])"},
      {"d.l = d.l; x = d.l[1].k; REMOVE d; d = x + x", R"("vv")"},
      {"d.l = d; d = d.l.l[1]", R"({"k":"v"})"},
      {"d.v = init_array(4, 'int'); d.v[1..2] = 7; d.v[3] = 8; REMOVE d.v[1]; d = d.v", "[0,7,8]"},
  };
  for (const auto& [text, expected] : kCases) {
    EXPECT_EQ(Spelt(Must(Updated(item, text)), "d"), expected) << text;
  }
  EXPECT_EQ(Must(Updated(item, "REMOVE d.absent")), item);
  EXPECT_EQ(Spelt(Must(Updated(Order(), "f[0] = price; REMOVE f[1]")), "f"),
            R"({"$floats":[19.99]})");
}

TEST(Documents, FaultsSayWhatIsWrong) {
  const Case kCases[] = {
      {"x = m.absent", "the map has no key 'absent'"},
      {"m.absent.k = 1", "the map has no key 'absent'"},
      {"absent.k = 1", "no attribute 'absent'"},
      {"x = null", "write null()"},
      {"x = m[0]", "a map's key is a string, not an int"},
      {"x = price.k", "only a map has keys, and this is a decimal"},
      {"x = ss[0]", "this is a string set"},
      {"tags[4] = 1", "index 4 is outside a list of 3"},
      {"tags[0..1] = 1", "slice cannot be assigned"},
      {"x = if_not_exists(tags[1 / 0], 1)", "divided by zero"},
      {"x = tags + 'y'", "'+' cannot take a list and a string"},
      {"x = ss + ns", "a string set and a number set"},
      {"x = m + m", "a map and a map"},
      {"x = nil + 1", "null and an int"},
      {"x = max(tags, tags)", "max cannot take a list and a list"},
      {"x = price & 1", "'&' cannot take a decimal"},
      {"x = ~price", "'~' cannot take a decimal"},
      {"x = price / 0", "divided by zero"},
      {"x = price + inf", "cannot hold inf"},
      {"x = price + 1e37", "more than the 38 digits"},
      {"f[0] = 1e39", "does not fit in an array of floats"},
  };
  for (const auto& [text, detail] : kCases) {
    EXPECT_THAT(Updated(Order(), text), FailsWith(kInvalid, detail)) << text;
  }
}

TEST(Documents, AnUpdateNestsUpToTheLimit) {
  const std::string deepest = Must(Updated(ItemOf(R"({"d": {}})"), Repeat("d.k = d;", 31)));
  EXPECT_THAT(Updated(deepest, "d.k = d"), FailsWith(kInvalid, "more than 32 levels"));
  const std::string path = "d" + Repeat(".k", 32);
  const std::string item = Must(Updated(deepest, path + "=init_array(1,'int');" + path + "[0]=5"));
  EXPECT_TRUE(Matches(item, path + "[0] == 5"));
  EXPECT_THAT(Updated(deepest, path + "= d" + Repeat(".k", 31)), FailsWith(kInvalid, "32 levels"));
  for (const std::size_t steps : {34, 1'000'000}) {
    const std::string text = "d" + Repeat(".k", steps);
    EXPECT_THAT(Condition().Parse(text), FailsWith(kInvalid, "at most 32 levels"));
  }
}

TEST(Documents, GrowthAndWorkAreBounded) {
  const std::string item = ItemOf(R"({"l": [")" + std::string(limits::kMiB, 'x') + R"("]})");
  EXPECT_THAT(Updated(item, Repeat("l = l + l;", 5)), FailsWith(kInvalid, "an item's limit"));
  EXPECT_THAT(Updated(item, "l[1] = 1", {}, Effort::kBrief), FailsWith(Code::kWouldBlock));
  EXPECT_THAT(Updated(item, Repeat("x = contains(l, 1);", 300)),
              FailsWith(Code::kTooLarge, "would read or write"));
}

TEST(Documents, APlanSeesAPathsAttributeAndNoConstraint) {
  Condition condition;
  Must(condition.Parse("m.k == 1 AND l[i] > 2"));
  EXPECT_THAT(condition.Names(), testing::UnorderedElementsAre("m", "l", "i"));
  EXPECT_THAT(condition.Comparisons(), testing::IsEmpty());
}

TEST(Documents, ALongLiteralsConstraintAdmitsBothOfItsValues) {
  const Value exact = Value::Dec(Must(Decimal::Parse("0.10000000000000000001")));
  Condition condition;
  for (const char* text : {"0.10000000000000000001 == k", "k IN (0.10000000000000000001)"}) {
    Must(condition.Parse(text));
    EXPECT_THAT(condition.Constraints().at(0).values,
                testing::ElementsAre(Value::Double(0.1), exact));
  }
  Must(condition.Parse("k < 0.10000000000000000001 AND k > 0.09999999999999999999"));
  EXPECT_GT(condition.Constraints().at(0).values.at(0).as_double(), 0.1);
  EXPECT_LT(condition.Constraints().at(1).values.at(0).as_double(), 0.1);
}

}  // namespace
}  // namespace sheaf::expr
