// Decimals, documents and arrays: their bytes, and their spellings in JSON.
#include <rapidcheck.h>

#include <cmath>
#include <map>

#include "base/limits.h"
#include "model/array.h"
#include "model/attributes.h"
#include "model/document.h"
#include "model/numbers.h"
#include "model/plain_json.h"
#include "model/value_json.h"
#include "tests/support/results.h"

namespace sheaf::values_test {
namespace {

using Type = Value::Type;

constexpr Code kRefused = Code::kInvalidArgument;

std::uint64_t Bits() { return *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()); }
std::size_t Pick(std::size_t bound) { return Bits() % bound; }

Decimal Dec(std::string_view text) { return Must(Decimal::Parse(text)); }

Decimal AnyDecimal() {
  // Up to 126 bits, which is under 38 digits.
  const auto coefficient = (Decimal::Coefficient{Bits()} << 64 | Bits()) >> (2 + Pick(126));
  return Must(Decimal::Make(Pick(2) == 0, coefficient, static_cast<int>(Pick(219)) - 130));
}

std::string_view AnyText() {
  static const std::string long_text(300, 'k');
  const std::string_view texts[] = {"", "a", "ab", "é\"\n", "$time", "$map", "$set", long_text};
  return texts[Pick(std::size(texts))];
}

Value AnyMember(Type set) {
  if (set == Type::kNumberSet) return Value::Dec(AnyDecimal());
  return set == Type::kStringSet ? Value::String(AnyText()) : Value::Blob(AnyText());
}

Value AnyArray(ElementType type, BlobStore& blobs) {
  ArrayBuilder array(type, blobs.emplace_front());
  for (std::size_t size = Pick(4); size > 0; --size) {
    const auto whole = static_cast<std::int32_t>(Bits());
    RC_ASSERT(
        array.Add(type == ElementType::kInt ? Value::Int(whole) : Value::Double(whole / 7e3)));
  }
  return array.Finish();
}

Value AnyValueOf(std::size_t levels, BlobStore& blobs) {
  const auto type = static_cast<Type>(Pick(static_cast<std::size_t>(Type::kFloats) + 1));
  const auto bits = static_cast<std::int64_t>(Bits());
  DocumentBuilder document(type);
  switch (type) {
    case Type::kInt: return Value::Int(bits >> Pick(64));
    case Type::kDouble: return Value::Double(std::ldexp(bits, static_cast<int>(Pick(2200)) - 1150));
    case Type::kBool: return Value::Bool(bits < 0);
    case Type::kString: return Value::String(AnyText());
    case Type::kTimestamp: return Value::Time({bits >> 24, 250});
    case Type::kNull: return Value::Null();
    case Type::kDecimal: return Value::Dec(AnyDecimal());
    case Type::kFloats: return AnyArray(ElementType::kFloat, blobs);
    case Type::kBlob:
      return bits < 0 ? Value::Blob(AnyText()) : AnyArray(static_cast<ElementType>(Pick(2)), blobs);
    case Type::kList:
    case Type::kMap:
      for (std::size_t size = levels == 0 ? 0 : Pick(5); size > 0; --size) {
        const Value entry = AnyValueOf(levels - 1, blobs);
        if (type == Type::kMap) {
          document.Add(AnyText(), entry);
        } else {
          document.Add(entry);
        }
      }
      break;
    case Type::kStringSet:
    case Type::kNumberSet:
    case Type::kBinarySet:
      for (std::size_t size = 1 + Pick(4); size > 0; --size) document.Add(AnyMember(type));
  }
  return Must(document.Finish(blobs.emplace_front()));
}

std::string Typed(const Value& value) {
  std::string text;
  AppendTypedValue(text, value);
  return text;
}

Value FromTyped(std::string text, BlobStore& blobs) {
  JsonParser parser;
  return Retain(Must(ParseTypedValue(Must(parser.Parse(text)), blobs)), blobs);
}

std::string Encoded(const Value& value) {
  const Attribute attribute{"a", value};
  std::string encoded;
  Must(EncodeAttributes({&attribute, 1}, encoded));
  return encoded;
}

TEST(Values, SurviveARecordAndBothKindsOfJson) {
  EXPECT_TRUE(rc::check([] {
    BlobStore blobs;
    for (int i = 0; i < 10; ++i) {
      const Value value = AnyValueOf(3, blobs);
      RC_LOG() << Typed(value) << '\n';
      const std::string encoded = Encoded(value);
      const AttributesView view = Must(AttributesView::Parse(encoded));
      RC_ASSERT(view[0].value == value);
      RC_ASSERT(view.needs_format_2() == (value.type() > Type::kTimestamp));
      RC_ASSERT(FromTyped(Typed(value), blobs) == value);
      std::string plain;
      AppendPlainJson(plain, value, Marks::kAll);
      RC_ASSERT(Must(ParsePlainJson(plain, Marks::kAll, blobs)) == value);
    }
  }));
}

TEST(Values, AMapsBytesDependOnlyOnItsLastEntries) {
  EXPECT_TRUE(rc::check([] {
    BlobStore blobs;
    std::map<std::string_view, Value> model;
    DocumentBuilder shuffled(Type::kMap);
    for (std::size_t size = Pick(12); size > 0; --size) {
      const std::string_view key = AnyText();
      shuffled.Add(key, model[key] = AnyValueOf(2, blobs));
    }
    DocumentBuilder ordered(Type::kMap);
    for (const auto& [key, value] : model) ordered.Add(key, value);
    const Value map = Must(shuffled.Finish(blobs.emplace_front()));
    RC_ASSERT(map == Must(ordered.Finish(blobs.emplace_front())));
    const std::string_view key = AnyText();
    RC_ASSERT(MapView(map).Find(key) ==
              (model.contains(key) ? std::optional(model[key]) : std::nullopt));
  }));
}

TEST(Values, OffsetsWidenPast64KiB) {
  for (const std::size_t size : {UINT16_MAX - 3, UINT16_MAX - 2}) {
    const std::string text(size, 'x');
    DocumentBuilder list(Type::kList);
    list.Add(Value::String(text));
    list.Add(Value::Int(7));
    std::string bytes;
    const std::string encoded = Encoded(Must(list.Finish(bytes)));
    EXPECT_EQ(ListView(Must(AttributesView::Parse(encoded))[0].value)[1], Value::Int(7));
    EXPECT_EQ(bytes[5], size == UINT16_MAX - 3 ? 2 : 4);
  }
}

// A document that is built again from its parts has the same bytes only if those were canonical.
Value Rebuilt(const Value& value, BlobStore& blobs) {
  if (value.type() == Type::kDecimal) return Value::Dec(Dec(value.as_decimal().ToText()));
  if (!value.is_document()) return value;
  DocumentBuilder builder(value.type());
  if (value.type() == Type::kMap) {
    for (const auto [key, entry] : MapView(value)) builder.Add(key, Rebuilt(entry, blobs));
  } else {
    for (const Value element : ListView(value)) builder.Add(Rebuilt(element, blobs));
  }
  return Must(builder.Finish(blobs.emplace_front()));
}

TEST(Values, ADamagedDocumentIsRefusedOrStillCanonical) {
  BlobStore sample;
  const std::string whole = Encoded(Must(ParsePlainJson(
      R"({"": [1, 300, null, [], {"$floats": [1]}], "a": {"$set": [-1.5, 2]}, "b": {"$set": ["x", "y"]}})",
      Marks::kAll, sample)));
  int refused = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    for (int byte = 0; byte <= UINT8_MAX; ++byte) {
      std::string damaged = whole;
      damaged[at] = static_cast<char>(byte);
      const Result<AttributesView> view = AttributesView::Parse(damaged);
      refused += !view;
      if (!view) continue;
      BlobStore blobs;
      ASSERT_EQ(Rebuilt((*view)[0].value, blobs), (*view)[0].value) << at << " " << byte;
    }
  }
  EXPECT_GT(refused, 0);
}

TEST(Values, StoredNestingPastTheLimitIsRefused) {
  BlobStore blobs;
  Value value;
  for (std::size_t levels = 1; levels <= limits::kDocumentLevels + 1; ++levels) {
    DocumentBuilder list(Type::kList);
    list.Add(value);
    value = Must(list.Finish(blobs.emplace_front(), levels));
    EXPECT_EQ(AttributesView::Parse(Encoded(value)).has_value(), levels <= limits::kDocumentLevels);
  }
}

TEST(Values, ADocumentMayNotOutgrowAnItem) {
  // The head, one offset and one tag take 11 bytes.
  const std::string text(limits::kItemBytes - 10, 'x');
  std::string bytes;
  DocumentBuilder fits(Type::kList);
  fits.Add(Value::String(std::string_view(text).substr(1)));
  EXPECT_EQ(Must(fits.Finish(bytes)).bytes().size(), limits::kItemBytes);
  DocumentBuilder too_large(Type::kList);
  too_large.Add(Value::String(text));
  EXPECT_THAT(too_large.Finish(bytes), FailsWith(Code::kTooLarge, "33554432 bytes"));
}

TEST(Values, HaveTheStoredBytesThatTheManualGives) {
  using namespace std::string_literals;
  BlobStore blobs;
  const Value map = FromTyped(R"({"M": {"b": {"DEC": "-19.99"}, "": {"NULL": true}}})", blobs);
  EXPECT_EQ(map.bytes(), "\2\0\0\0\1\2\2\0\x09\0"s + "\0\x08"s + "\1b\x09\xFD\xFF\xCF\x07"s);
}

TEST(Decimals, ConvertExactlyOrNotAtAll) {
  EXPECT_EQ(Dec("-9223372036854775808").ToInt(), INT64_MIN);
  EXPECT_EQ(Dec("9223372036854775808").ToInt(), std::nullopt);
  EXPECT_EQ(Dec("1.5").ToInt(), std::nullopt);
  EXPECT_EQ(Decimal::FromInt(INT64_MIN), Dec("-9223372036854775808"));
  EXPECT_TRUE(Dec("-19.9").ToScaled(2) == -1990);
  EXPECT_FALSE(Dec("19.999").ToScaled(2));
  EXPECT_TRUE(Dec("1e35").ToScaled(2));
  EXPECT_FALSE(Dec("1e36").ToScaled(2));
  EXPECT_EQ(Must(Decimal::FromScaled(-1990, 2)), Dec("-19.9"));
  EXPECT_EQ(Must(Decimal::FromDouble(0.1)), Dec("0.1"));
  EXPECT_THAT(Decimal::FromDouble(1e126), FailsWith(kRefused, "range"));
  EXPECT_THAT(Decimal::FromDouble(NAN), FailsWith(kRefused, "cannot hold nan"));
  EXPECT_EQ(Dec("0.1").ToDouble(), 0.1);
}

TEST(Decimals, CompareWithAnyDouble) {
  const Value tenth = Value::Dec(Dec("0.1"));
  EXPECT_TRUE(std::is_eq(CompareNumbers(tenth, Value::Double(0.1))));
  EXPECT_TRUE(std::is_eq(CompareNumbers(Value::Double(-0.0), Value::Dec({}))));
  for (const double greater : {std::nextafter(0.1, 1), 1e300, HUGE_VAL}) {
    EXPECT_TRUE(std::is_gt(CompareNumbers(Value::Double(greater), tenth))) << greater;
    EXPECT_TRUE(std::is_gt(CompareNumbers(tenth, Value::Double(-greater)))) << greater;
  }
  EXPECT_TRUE(std::is_lt(CompareNumbers(Value::Dec({}), Value::Double(5e-324))));
  EXPECT_TRUE(CompareNumbers(tenth, Value::Double(NAN)) == std::partial_ordering::unordered);
}

TEST(PlainJson, ReadsEachNumberAsTheFirstTypeThatKeepsIt) {
  BlobStore blobs;
  const Value list = Must(ParsePlainJson(
      "[12, 1.10, 1e2, 99999999999999.99, 9223372036854775809, 1e300]", Marks::kNone, blobs));
  EXPECT_EQ(Typed(list),
            R"({"L":[{"N":"12"},{"N":"1.1"},{"N":"100.0"},{"DEC":"99999999999999.99"},)"
            R"({"DEC":"9223372036854775809"},{"N":"1e+300"}]})");
}

TEST(PlainJson, MarksCountOnlyWhereTheyAreAskedFor) {
  BlobStore blobs;
  const std::string_view text = R"({"t": {"$time": "1970-01-01T00:00:05Z"}, "u": {"$set": {}}})";
  EXPECT_EQ(Typed(Must(ParsePlainJson(text, Marks::kScalars, blobs))),
            R"({"M":{"t":{"TS":"5:0"},"u":{"M":{"$set":{"M":{}}}}}})");
  EXPECT_EQ(MapView(Must(ParsePlainJson(text, Marks::kNone, blobs)))[0].value.type(), Type::kMap);
}

TEST(PlainJson, MistakesAreExplained) {
  const auto nested = [](std::size_t levels) {
    return std::string(levels, '[') + std::string(levels, ']');
  };
  BlobStore blobs;
  EXPECT_TRUE(ParsePlainJson(nested(32), Marks::kAll, blobs));
  EXPECT_TRUE(ParsePlainJson(nested(33), Marks::kAll, blobs, /*envelope=*/1));
  const std::pair<std::string, const char*> kCases[] = {
      {nested(33), "more than 32 levels"},
      {nested(1'000'000), "more than 32 levels"},
      {"0." + std::string(39, '1'), "38 digits"},
      {"[1,", "at byte 3"},
      {std::string("1\0 2", 4), "at byte 1"},
      {"\"\xFF\"", "not UTF-8"},
      {R"({"\udc00": 1})", "not UTF-8"},
      {R"({"$set": []})", "at least one member"},
      {R"({"$set": [1, "a"]})", "cannot hold a value of type string"},
      {R"({"$floats": [1e39]})", "element 0"},
      {R"({"$double": "99999999999999.99"})", "more digits than a double"}};
  for (const auto& [text, detail] : kCases) {
    EXPECT_THAT(ParsePlainJson(text, Marks::kAll, blobs), FailsWith(kRefused, detail)) << detail;
  }
}

}  // namespace
}  // namespace sheaf::values_test
