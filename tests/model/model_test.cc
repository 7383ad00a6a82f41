#include <rapidcheck.h>

#include <cmath>
#include <map>

#include "base/limits.h"
#include "model/path.h"
#include "model/value_json.h"
#include "tests/support/results.h"

namespace sheaf {
namespace {

using namespace std::string_literals;

constexpr Code kInvalid = Code::kInvalidArgument;

std::uint64_t AnyBits() { return *rc::gen::resize(100, rc::gen::arbitrary<std::uint64_t>()); }
std::size_t Below(std::size_t bound) { return AnyBits() % bound; }

// Few enough that they collide, with bytes on both sides of 0x80.
std::string_view AnyName() {
  constexpr std::string_view kNames[] = {"a", "ab", "b", "B", "_", "__x", "é", "z", "zz", "a b"};
  return kNames[Below(std::size(kNames))];
}

Value AnyValue() {
  static const std::string text(70'000, 'x');
  constexpr std::size_t kSizes[] = {0, 1, 14, 15, 16, 300, 65'530, 70'000};
  const auto bits = static_cast<std::int64_t>(AnyBits());
  const std::string_view bytes(text.data(), kSizes[Below(std::size(kSizes))]);
  switch (Below(6)) {
    case 0: return Value::Int(bits >> Below(64));
    case 1: return Value::Double(std::bit_cast<double>(bits));
    case 2: return Value::Bool(bits < 0);
    case 3: return Value::String(bytes);
    case 4: return Value::Blob(bytes);
    default: return Value::Time({bits, static_cast<std::int32_t>(Below(kNanosPerSecond))});
  }
}

using Model = std::map<std::string_view, Value>;

// Sorted by the code under test. `model` gets the same assignments.
std::vector<Attribute> AnyAttributes(Model& model) {
  std::vector<Attribute> attributes(Below(10));
  for (Attribute& attribute : attributes) {
    attribute = {AnyName(), AnyValue()};
    model[attribute.name] = attribute.value;
  }
  SortAttributes(attributes);
  return attributes;
}

std::string Encoded(std::span<const Attribute> attributes) {
  std::string encoded;
  Must(EncodeAttributes(attributes, encoded));
  return encoded;
}

bool Holds(const std::string& encoded, const Model& model) {
  const AttributesView view = Must(AttributesView::Parse(encoded));
  std::size_t index = 0;
  return view.size() == model.size() && !view.Find("aa") &&
         std::ranges::all_of(model, [&](const auto& entry) {
           return view[index++] == Attribute{entry.first, entry.second} &&
                  view.Find(entry.first) == entry.second;
         });
}

TEST(Attributes, EncodingAndMergingFollowAMap) {
  EXPECT_TRUE(rc::check([] {
    Model model;
    const std::string stored = Encoded(AnyAttributes(model));
    RC_ASSERT(Holds(stored, model));

    const std::string_view removed = AnyName();
    model.erase(removed);
    const std::vector<Attribute> set = AnyAttributes(model);
    std::vector<Attribute> merged;
    MergeAttributes(Must(AttributesView::Parse(stored)), set, {&removed, 1}, merged);
    RC_ASSERT(Holds(Encoded(merged), model));
  }));
}

TEST(Attributes, IntsSurviveAtTheEdgeOfEachWidth) {
  for (const int bits : {7, 15, 31, 62}) {
    const std::int64_t edge = std::int64_t{1} << bits;
    for (const std::int64_t number : {edge - 1, edge, -edge, -edge - 1}) {
      const Attribute attribute{"n", Value::Int(number)};
      EXPECT_TRUE(Holds(Encoded({&attribute, 1}), {{"n", attribute.value}})) << number;
    }
  }
}

TEST(Attributes, StopAtTheLimitsOnAnItem) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i <= limits::kAttributesPerItem; ++i) {
    names.push_back(std::to_string(100'000 + i));
  }
  std::vector<Attribute> many;
  many.reserve(names.size());
  for (const std::string& name : names) many.push_back({name, Value::Bool(true)});
  std::string encoded;
  EXPECT_THAT(EncodeAttributes(many, encoded), FailsWith(Code::kTooLarge, "65536 attributes"));
  many.pop_back();
  encoded = Encoded(many);
  EXPECT_EQ(Must(AttributesView::Parse(encoded)).Find(many.back().name), Value::Bool(true));

  // An entry takes two bytes besides its name and value.
  const std::string bytes(limits::kItemBytes - 2, 'x');
  Attribute large{"a", Value::Blob(bytes)};
  EXPECT_THAT(EncodeAttributes({&large, 1}, encoded), FailsWith(Code::kTooLarge));
  large.value = Value::Blob(std::string_view(bytes).substr(1));
  EXPECT_TRUE(Holds(Encoded({&large, 1}), {{"a", large.value}}));
}

const Attribute kOneOfEach[] = {{"b", Value::Blob("\xFF")}, {"d", Value::Double(1.5)},
                                {"f", Value::Bool(false)},  {"i", Value::Int(-300)},
                                {"s", Value::String("hi")}, {"t", Value::Time({-1, 2})},
                                {"y", Value::Bool(true)}};

std::string SampleRecord() {
  const ItemHeader header{.mtime = 0x0102,
                          .ctime = 0x0100,
                          .expires = 9,
                          .body = {.inode = kFirstFileInode, .size = 2, .inline_bytes = "ok"}};
  std::string record;
  EncodeRecord(header, Encoded(kOneOfEach), record);
  return record;
}

// Stores written by any release must open, so these bytes never change.
TEST(Record, HasAFixedLayout) {
  EXPECT_EQ(SampleRecord(),
            "\1\3"                                      // Format and flags.
            "\2\1\0\0\0\0\0\0\2"                        // mtime, and ctime's distance from it.
            "\x09\0\0\0\0\0\0\0"                        // Expiry.
            "\0\0\0\x40\2ok"                            // Inode and body.
            "\7\0\2"                                    // Count and width of the ends.
            "\4\0\x0F\0\x12\0\x17\0\x1C\0\x2B\0\x2E\0"  // The ends.
            "\1b\6\xFF\1d\2\0\0\0\0\0\0\xF8\x3F\1f\3\1i\1\xD4\xFE\1s\5hi"
            "\1t\7\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF\2\0\0\0\1y\4"s);
}

TEST(Record, PermissionsAndSetTimesHaveAFixedLayout) {
  std::string record;
  EncodeRecord(
      {.mtime = 1, .ctime = 1, .permissions = {0100600, 2, 3}, .set_times = FileTimes{4, 5}}, "",
      record);
  EXPECT_EQ(record,
            "\1\x18\1\0\0\0\0\0\0\0\0"
            "\x80\x81\0\0\2\0\0\0\3\0\0\0"  // Mode, uid and gid.
            "\4\0\0\0\0\0\0\0\5\0\0\0\0\0\0\0"s);
}

TEST(Record, HeadersRoundTrip) {
  EXPECT_TRUE(rc::check([](Nanos mtime, Nanos ctime, Nanos expires, const std::string& bytes) {
    const Body bodies[] = {{},
                           {.inode = kFirstFileInode, .size = bytes.size(), .inline_bytes = bytes},
                           {.inode = kFirstFileInode, .size = AnyBits(), .id = AnyBits() | 1}};
    ItemHeader header{mtime, ctime, expires, expires != 0 && Below(2) == 0, bodies[Below(3)]};
    if (Below(2) == 0) header.permissions = {0100600, 1000, 100};
    if (Below(2) == 0) header.set_times = FileTimes{expires, ctime};
    std::string record;
    EncodeRecord(header, "rest", record);
    ItemHeader decoded{
        .expires = 1, .body = bodies[2], .permissions = {.uid = 1}, .set_times = FileTimes()};
    RC_ASSERT(std::string(Must(DecodeHeader(record, decoded))) == "rest");
    RC_ASSERT(decoded == header);
  }));
}

TEST(Record, ACutIsDetected) {
  const std::string record = SampleRecord();
  // A record that ends with its header is an item without attributes.
  const std::size_t header_size = record.size() - Encoded(kOneOfEach).size();
  for (std::size_t size = 0; size < record.size(); ++size) {
    if (size == header_size) continue;
    ItemView item;
    EXPECT_THAT(DecodeRecord(record.substr(0, size), item), FailsWith(Code::kStorage)) << size;
  }
}

TEST(Record, AnyDamagedByteIsRefusedOrReadWithinBounds) {
  const std::string intact = SampleRecord();
  for (std::size_t at = 0; at < intact.size(); ++at) {
    for (int byte = 0; byte < 256; ++byte) {
      std::vector<char> record(intact.begin(), intact.end());
      record[at] = static_cast<char>(byte);
      const auto within = [&](std::string_view part) {
        return part.data() >= record.data() &&
               part.data() + part.size() <= record.data() + record.size();
      };
      ItemView item;
      if (const Status status = DecodeRecord({record.data(), record.size()}, item); !status) {
        ASSERT_EQ(status.error().code, Code::kStorage);
        continue;
      }
      for (std::size_t i = 0; i < item.attributes.size(); ++i) {
        const auto [name, value] = item.attributes[i];
        ASSERT_TRUE(within(name) && (!value.has_bytes() || within(value.bytes())))
            << at << " " << byte;
      }
    }
  }
}

TEST(Record, WhatANewerReleaseWroteIsRefused) {
  const auto decode_with = [](std::size_t at, char byte) {
    std::string record = SampleRecord();
    record[at] = byte;
    ItemView item;
    return DecodeRecord(record, item);
  };
  EXPECT_THAT(decode_with(0, 2), FailsWith(Code::kStorage, "unknown format 2"));
  EXPECT_THAT(decode_with(1, '\x83'), FailsWith(Code::kStorage, "flags 131"));
  EXPECT_THAT(decode_with(SampleRecord().size() - 1, 16),
              FailsWith(Code::kStorage, "unknown type tag"));
}

TEST(Item, DerivesItsSystemAttributes) {
  const ItemView item{.name = "ann.2024.json",
                      .sharding_key = "ann",
                      .sorting_key = "2024.json",
                      .header = {.mtime = 5 * kNanosPerSecond + 20}};
  EXPECT_EQ(item.Find("__sharding_key"), Value::String("ann"));
  EXPECT_EQ(item.Find("__sorting_key"), Value::String("2024.json"));
  EXPECT_EQ(item.Find("__mtime_secs"), Value::Int(5));
  EXPECT_EQ(item.Find("__mtime_nsecs"), Value::Int(20));
  EXPECT_EQ(item.Find("__expires_secs"), std::nullopt);
  EXPECT_GE(item.Find("__inode_number")->as_int(), kFirstPlainInode);
}

TEST(Item, AProjectionGivesEachWantedAttributeOnce) {
  const Attribute attributes[] = {{"__hidden", {}}, {"a", {}}, {"b", {}}};
  const std::string encoded = Encoded(attributes);
  const ItemView item{.name = "k", .attributes = Must(AttributesView::Parse(encoded))};
  const auto names = [&](std::string_view list, Projection::Use use = Projection::Use::kLookup) {
    Projection projection;
    projection.Parse(list, use);
    std::string found;
    projection.ForEach(item, [&](std::string_view name, Value) { found.append(name) += ' '; });
    return found;
  };
  EXPECT_EQ(names(" "), "a b ");
  EXPECT_EQ(names("*", Projection::Use::kScan), "__name a b ");
  EXPECT_EQ(names("b, b,,absent,__size"), "__size b ");
  EXPECT_EQ(names("v,w,x,y,a"), "a ");
  EXPECT_EQ(names("*,a,__hidden"), "__hidden a b ");
  EXPECT_THAT(names("**"), testing::EndsWith("__obj_type __hidden a b "));
}

TEST(Value, NumbersKeepTheirTypeAndBits) {
  const std::pair<const char*, Value> kCases[] = {{"-9223372036854775808", Value::Int(INT64_MIN)},
                                                  {"2E+00", Value::Double(2)},
                                                  {"-0.0", Value::Double(-0.0)},
                                                  {"5e-324", Value::Double(0x1p-1074)},
                                                  {"+Inf", Value::Double(HUGE_VAL)},
                                                  {"-INFINITY", Value::Double(-HUGE_VAL)}};
  for (const auto& [text, value] : kCases) EXPECT_EQ(Must(ParseNumber(text)), value) << text;
  for (const char* text :
       {"", "-", "1 ", " 1", "+1", "0x10", "1e", "1,5", "nan(1)", "1e999", "9223372036854775808"}) {
    EXPECT_THAT(ParseNumber(text), FailsWith(kInvalid)) << text;
  }
}

TEST(Value, ADoubleIsWrittenAsADouble) {
  const std::pair<double, const char*> kCases[] = {{2, "2.0"},          {0.1, "0.1"},
                                                   {1e-7, "1e-07"},     {1e16, "1e+16"},
                                                   {-HUGE_VAL, "-inf"}, {-NAN, "nan"}};
  for (const auto& [number, expected] : kCases) {
    std::string text;
    AppendDouble(text, number);
    EXPECT_EQ(text, expected);
  }
}

TEST(Value, TypedJsonRoundTrips) {
  EXPECT_TRUE(rc::check([] {
    const Value value = AnyValue();
    RC_PRE(value.type() != Value::Type::kDouble || !std::isnan(value.as_double()));
    std::string text;
    AppendTypedValue(text, value);
    JsonParser parser;
    BlobStore blobs;
    RC_ASSERT(Must(ParseTypedValue(Must(parser.Parse(text)), blobs)) == value);
  }));
}

TEST(Value, MalformedTypedJsonIsExplained) {
  const std::pair<std::string, const char*> kCases[] = {
      {"1", "exactly one type"},
      {R"({"N": "1", "S": "a"})", "exactly one type"},
      {R"({"X": []})", "'X' is not a type"},
      {R"({"N": 9223372036854775808})", "64-bit"},
      {R"({"S": 1})", "a JSON string"},
      {R"({"BOOL": "true"})", "without quotes"},
      {R"({"B": "AQ"})", "padded base64"},
      {R"({"TS": "5"})", "not a timestamp"},
      {R"({"TS": "5:-1"})", "not a timestamp"},
      {R"({"TS": "5:1000000000"})", "not a timestamp"}};
  JsonParser parser;
  BlobStore blobs;
  for (auto [text, detail] : kCases) {
    EXPECT_THAT(ParseTypedValue(Must(parser.Parse(text)), blobs), FailsWith(kInvalid, detail));
  }
}

void ExpectRule(Status (*check)(std::string_view), const std::vector<std::string>& good,
                const std::vector<std::string>& bad) {
  for (const std::string& name : good) EXPECT_TRUE(check(name)) << name;
  for (const std::string& name : bad) EXPECT_THAT(check(name), FailsWith(kInvalid)) << name;
}

TEST(Names, EachKindHasItsRule) {
  ExpectRule(CheckContainerName, {"a", "1a", "big-data_2", std::string(128, 'a')},
             {"", "12", "Big", "-a", "a_", "a--b", "a__b", "a.b", std::string(129, 'a')});
  ExpectRule(CheckName, {"...", ".#schema", "a b\t%", "é", std::string(255, 'a')},
             {"", ".", "..", "a/b", "a\0b"s, "\x1B", "\xC3", "\uFFFF", std::string(256, 'a')});
  ExpectRule(CheckWritableAttribute, {"a b", "__hidden", "é", std::string(255, 'a')},
             {"", "a,b", "*", "a\n", "__name", "__sorting_key", std::string(256, 'a')});
}

TEST(Path, IsNormalisedAndSplit) {
  const Path path = Must(Path::Parse("//c/a//b.1/"));
  EXPECT_EQ(path.view().text(), "c/a/b.1");
  EXPECT_EQ(path.view().container(), "c");
  EXPECT_EQ(path.view().inside(), "a/b.1");
  EXPECT_EQ(path.view().name(), "b.1");
  EXPECT_TRUE(path.view().parent().parent().is_container());
  EXPECT_THAT(Path::Parse("c/a/../b"), FailsWith(kInvalid, "'..'"));
  EXPECT_THAT(Path(path).AppendName("x/y"), FailsWith(kInvalid, "holds a '/'"));
}

TEST(Path, TheLimitCountsWhatIsInsideTheContainer) {
  std::string inside = "ab";
  while (inside.size() < limits::kPathBytes) inside += "/a";
  EXPECT_TRUE(Path::Parse("container/" + inside));
  EXPECT_THAT(Path::Parse("container/" + inside + "a"), FailsWith(kInvalid, "4096 bytes"));
}

}  // namespace
}  // namespace sheaf
