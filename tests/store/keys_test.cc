#include <cmath>
#include <map>
#include <random>
#include <set>

#include "model/key_tuple.h"
#include "store/catalog/definitions.h"
#include "store/catalog/directories.h"
#include "store/files/files.h"
#include "store/keys/key_attributes.h"
#include "store/scan/table_scan.h"
#include "tests/store/fixture.h"

namespace sheaf::store {
namespace {

using enum FieldType;
using namespace std::string_view_literals;

constexpr FieldType kKeyTypes[] = {kString, kBinary, kLong, kDouble, kDecimal, kTimestamp};

// Makes values that are often close to each other, and that names and labels must escape.
class RandomKeys {
 public:
  std::size_t Below(std::size_t bound) { return random_() % bound; }

  Value Of(FieldType type) {
    const auto bits = static_cast<std::int64_t>(random_());
    const std::int64_t number = bits >> Below(64);
    if (type == kLong) return Value::Int(number);
    if (type == kDouble) {
      const double any = std::bit_cast<double>(bits);
      const double choices[] = {any, number / 8.0, INFINITY, -INFINITY, 5e-324};
      return Value::Double(std::isnan(any) ? 0 : choices[Below(Below(8) == 0 ? 5 : 2)]);
    }
    if (type == kDecimal) {
      const auto wide = static_cast<Decimal::Coefficient>(random_() >> 4) << Below(64);
      const Decimal::Coefficient digits = Below(2) == 0 ? wide : Below(1000);
      return Value::Dec(Must(Decimal::Make(bits < 0, digits, static_cast<int>(Below(160)) - 80)));
    }
    if (type == kTimestamp) {
      const auto nanos = static_cast<std::int32_t>(Below(2) * Below(1'000'000'000));
      return Value::Time({number % 60'000'000'000, nanos});
    }
    constexpr std::string_view kPieces[] = {
        "a",  "b",    ".", "/",  "%",       "2E",           "2f", "1",
        "\1", "\0"sv, "é", "\n", "#schema", "\xEF\xBF\xBF", "=",  "\xFF"};
    std::string& text = texts_.emplace_front();
    for (std::size_t count = 1 + Below(4); count > 0; --count) {
      text += kPieces[Below(std::size(kPieces) - (type == kString))];
    }
    return type == kString ? Value::String(text) : Value::Blob(text);
  }

 private:
  std::mt19937_64 random_{16};
  BlobStore texts_;
};

std::string PartOf(const Value& value) {
  std::string bytes;
  AppendKeyPart(bytes, value);
  return bytes;
}

bool IsLess(const Value& a, const Value& b) {
  if (a.has_bytes()) return a.bytes() < b.bytes();
  if (a.type() == Value::Type::kTimestamp) return a.as_time() < b.as_time();
  if (a.type() == Value::Type::kDecimal) return a.as_decimal() < b.as_decimal();
  return a.type() == Value::Type::kInt ? a.as_int() < b.as_int() : a.as_double() < b.as_double();
}

TEST(KeyTuples, RoundTripAndSortByValue) {
  RandomKeys random;
  for (int i = 0; i < 20'000; ++i) {
    const FieldType first = kKeyTypes[i % 6], second = kKeyTypes[i / 6 % 6];
    const Value a[] = {random.Of(first), random.Of(second)};
    const Value b[] = {i % 5 == 0 ? a[0] : random.Of(first), random.Of(second)};
    const std::string bytes = PartOf(a[0]) + PartOf(a[1]);
    const bool is_less = IsLess(a[0], b[0]) || (!IsLess(b[0], a[0]) && IsLess(a[1], b[1]));
    ASSERT_EQ(bytes < PartOf(b[0]) + PartOf(b[1]), is_less) << DescribeKey(a[0]);

    std::string_view rest = bytes;
    std::string storage;
    ASSERT_EQ(TakeKeyPart(rest, first, storage), a[0]) << DescribeKey(a[0]);
    ASSERT_EQ(TakeKeyPart(rest, second, storage), a[1]) << DescribeKey(a[1]);
    ASSERT_TRUE(rest.empty());
  }
}

TEST(KeyTuples, NumbersOfAllTypesShareOneOrder) {
  const auto decimal = [](const char* text) { return Value::Dec(Must(Decimal::Parse(text))); };
  EXPECT_EQ(PartOf(Value::Int(1)), PartOf(Value::Double(1)));
  EXPECT_EQ(PartOf(Value::Int(-1200)), PartOf(decimal("-1.2e3")));
  EXPECT_EQ(PartOf(Value::Double(0.1)), PartOf(decimal("0.10")));
  EXPECT_EQ(PartOf(Value::Double(-0.0)), PartOf(Value::Int(0)));
  std::vector<std::string> parts;
  for (const Value& value : {Value::Double(-INFINITY), Value::Int(INT64_MIN), decimal("-1.01"),
                             Value::Int(-1), Value::Int(0), Value::Double(5e-324), decimal("8.99"),
                             Value::Int(9), Value::Int(10), Value::Double(1e300)}) {
    parts.push_back(PartOf(value));
  }
  EXPECT_EQ(std::ranges::adjacent_find(parts, std::greater_equal()), parts.end());
}

TEST(DeclaredNames, DistinctKeysNeverShareANameAndEachLeadsBackToItsKey) {
  RandomKeys random;
  for (int table = 0; table < 42; ++table) {
    const KeyColumn sorting = table < 36 ? KeyColumn{"s", kKeyTypes[table / 6]} : KeyColumn();
    const KeyRule rule = Must(DeclaredKeyRule({"k", kKeyTypes[table % 6]}, sorting, {}));
    const KeyCodec codec(7, rule);
    std::map<std::string, std::string> keys_by_name;
    for (int i = 0; i < 500; ++i) {
      std::vector<Value> values = {random.Of(rule.key.type)};
      if (sorting.exists()) values.push_back(random.Of(sorting.type));
      ItemKey key;
      ItemName name;
      Must(codec.Locate(ItemRef(values), key, name));
      const std::string text(name.text);
      SCOPED_TRACE(text);
      ASSERT_TRUE(text.size() > limits::kNameBytes || CheckName(text));
      ASSERT_FALSE(IsSchemaFile(text));
      ASSERT_EQ(keys_by_name.try_emplace(text, key.bytes()).first->second, key.bytes());
      ASSERT_EQ(codec.NameOfKey(key.bytes()), text);
      ASSERT_EQ(codec.KeyOf(text).bytes(), key.bytes());
      ASSERT_EQ(LabelOf(key.bytes()), Must(codec.LabelOfShardingKey(values.front())));
    }
  }
}

TEST(DeclaredNames, AreEscapedOnlyWhereTheyMustBe) {
  const auto name_of = [](FieldType sorting, const std::vector<const char*>& texts) {
    const KeyRule rule = Must(DeclaredKeyRule(
        {"k", kString}, sorting == kNull ? KeyColumn() : KeyColumn{"s", sorting}, {}));
    std::vector<Value> values;
    values.reserve(texts.size());
    for (const char* const text : texts) values.push_back(Value::String(text));
    ItemKey key;
    ItemName name;
    Must(KeyCodec(1, rule).Locate(ItemRef(values), key, name));
    return std::string(name.text);
  };
  EXPECT_EQ(name_of(kString, {"ann", "checking"}), "ann.checking");
  EXPECT_EQ(name_of(kLong, {"car7", "10.0"}), "car7.10");
  EXPECT_EQ(name_of(kLong, {"ann@shop.example", "10"}), "ann@shop.example.10");
  EXPECT_EQ(name_of(kString, {"x.y", "z.w"}), "x%2Ey.z.w");
  EXPECT_EQ(name_of(kNull, {"a.b/50%/%41"}), "a.b%2F50%%2F%2541");
  EXPECT_EQ(name_of(kNull, {".#schema"}), "%2E#schema");
  EXPECT_EQ(name_of(kTimestamp, {"a", "2024-05-06T09:08:09.5+02:00"}),
            "a.2024-05-06 07:08:09.5 +0000 UTC");
}

// The attributes that a named table shows for an item that stores only `stored`.
std::string Shown(const Schema& schema, std::string_view name, std::vector<Attribute> stored = {}) {
  KeyRule rule;
  rule.AdoptSchema(std::make_shared<Schema>(schema));
  std::string encoded;
  Must(EncodeAttributes(stored, encoded));
  ItemView item{.name = name, .attributes = Must(AttributesView::Parse(encoded))};
  KeyAttributes keys;
  keys.Complete(rule, item);
  std::string text;
  for (std::size_t i = 0; i < item.attributes.size(); ++i) {
    text += fmt::format("{}={} ", item.attributes[i].name, DescribeKey(item.attributes[i].value));
  }
  return text;
}

TEST(NamedKeys, AreReadFromANameThatGivesJustOneValue) {
  const Schema bucketed{{{"k", kLong}, {"s", kString}}, "k", "s", 64};
  EXPECT_EQ(Shown(bucketed, "7_42.a"), "k=7 s='a' ");
  EXPECT_EQ(Shown(bucketed, "7.a.b"), "k=7 s='a.b' ");
  EXPECT_EQ(Shown(bucketed, "x.a"), "");
  EXPECT_EQ(Shown(bucketed, "07.a"), "");
  EXPECT_EQ(Shown({{{"k", kDouble}, {"s", kLong}}, "k", "s"}, "2.5.7"), "k=2.5 s=7 ");
  EXPECT_EQ(Shown({{{"k", kString}}, "k"}, "a@b.org", {{"k", Value::String("old")}}),
            "k='a@b.org' ");

  const Schema texts{{{"k", kString}, {"s", kString}}, "k", "s"};
  EXPECT_EQ(Shown(texts, "x.y.z"), "");
  EXPECT_EQ(Shown(texts, "x.y.z", {{"s", Value::String("z")}}), "k='x.y' s='z' ");
  EXPECT_EQ(Shown(texts, "x.y.z", {{"k", Value::String("a")}, {"s", Value::String("b")}}), "");
}

TEST(NamedKeys, StayAsStoredWhereANameOnlyRoundsThem) {
  EXPECT_EQ(Shown({{{"k", kDouble}}, "k"}, "0.123456", {{"k", Value::Double(0.1234561)}}),
            "k=0.1234561 ");
  const Schema times{{{"k", kTimestamp}}, "k"};
  const Attribute midnight{"k", Value::Time({0, 0})};
  EXPECT_EQ(Shown(times, "1970-01-01 05:30:00", {midnight}), "k=1970-01-01 00:00:00 +0000 UTC ");
  EXPECT_EQ(Shown(times, "1970-01-01 05:30:00 +0000 UTC", {midnight}),
            "k=1970-01-01 05:30:00 +0000 UTC ");
}

using KeysTest = StoreTest;

TEST_F(KeysTest, ALimitPerGroupGoesByTheWholeKeyAcrossPagesAndPartitions) {
  const std::string schema =
      R"({"fields":[{"name":"k","type":"string"},{"name":"s","type":"string"}],"key":"k","sortingKey":"s"})";
  Must(Upload(store()).Commit(session(), At("t/.#schema"), schema, {}));
  const std::string_view keys[] = {"a", "a.b", "a.b.c", "a.c", "b", "a.b.a"};
  std::map<std::string, std::vector<std::string>> rows;
  std::mt19937 random(1);
  for (const std::string_view key : keys) {
    for (const std::string_view sorting : {"a1", "b1", "b2", "c1", "d"}) {
      const Attribute attributes[] = {{"k", Value::String(key)}, {"s", Value::String(sorting)}};
      const std::string name = JoinName(key, sorting);
      Must(WriteItem(session(), At(fmt::format("t/p={}/{}", random() % 2, name)),
                     {.attributes = attributes}));
      rows[std::string(key)].push_back(name);
    }
  }
  for (int step = 0; step < 200; ++step) {
    const std::string_view wanted = keys[random() % std::size(keys)];
    ScanSpec spec{
        .by_whole_key = true, .reverse = random() % 2 == 0, .limit_per_group = 1 + random() % 3};
    spec.budget.rows = 1 + random() % 20;
    if (random() % 2 == 0) spec.sharding_key = Value::String(wanted);
    std::multiset<std::string> expected, found;
    for (const auto& [key, names] : rows) {
      const auto first = spec.reverse ? names.end() - spec.limit_per_group : names.begin();
      if (!spec.sharding_key || key == wanted) expected.insert(first, first + spec.limit_per_group);
    }
    const std::uint64_t limit = random() % 4;
    std::string marker;
    do {
      spec.marker = marker;
      TablePage page =
          Must(ScanTable(session(), At("t"), spec, limit,
                         [](const ItemView& item, auto) { return std::string(item.name); }));
      found.insert(page.rows.begin(), page.rows.end());
      marker = std::move(page.next_marker);
    } while (!marker.empty());
    ASSERT_EQ(found, expected) << step;
  }
}

TEST_F(KeysTest, ADirectoryOfExpiredItemsCanBeDeclared) {
  PutNumber(session(), "t/a.b", 1, 1);
  const KeyRule rule = Must(DeclaredKeyRule({"k", kLong}, {}, {}));
  EXPECT_THAT(DeclareTable(session(), At("t"), rule), FailsWith(Code::kNotEmpty));
  clock.Move(2);
  Must(DeclareTable(session(), At("t"), rule));
  EXPECT_THAT(DeclareTable(session(), At("t"), rule), FailsWith(Code::kNotEmpty));
  PutNumber(session(), "t/7", 2);
  EXPECT_EQ(StoredRows(RangeOf(Space::kItems, Must(GetTable(session(), At("t"))).id)), 1);
}

}  // namespace
}  // namespace sheaf::store
