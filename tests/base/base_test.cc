#include <rapidcheck.h>

#include <latch>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/thread_pool.h"
#include "tests/support/results.h"

namespace sheaf {
namespace {

using namespace std::string_literals;

constexpr Code kInvalid = Code::kInvalidArgument;

TEST(Bytes, AReaderReturnsWhatWasAppendedAndNoticesACut) {
  EXPECT_TRUE(rc::check([](std::uint64_t number, const std::string& text) {
    std::string bytes;
    AppendVarint(bytes, number);
    AppendSized(bytes, text);
    AppendBig64(bytes, number);
    for (std::size_t size = 0; size <= bytes.size(); ++size) {
      ByteReader reader(std::string_view(bytes).substr(0, size));
      const bool same =
          reader.Varint() == number && reader.Sized() == text && reader.Big64() == number;
      RC_ASSERT((same && reader.finished()) == (size == bytes.size()));
    }
  }));
}

TEST(Bytes, BigEndianNumbersSortAsTheirBytes) {
  EXPECT_TRUE(rc::check([](std::uint64_t a, std::uint64_t b) {
    std::string first;
    std::string second;
    AppendBig64(first, a);
    AppendBig64(second, b);
    RC_ASSERT((first < second) == (a < b));
    RC_ASSERT(LoadBig64(first.data()) == a);
  }));
}

TEST(Bytes, AVarintHasAtMost64Bits) {
  std::string largest;
  AppendVarint(largest, UINT64_MAX);
  EXPECT_EQ(ByteReader(largest).Varint(), UINT64_MAX);
  const std::string endless(11, '\x80');
  ByteReader reader(endless);
  reader.Varint();
  EXPECT_FALSE(reader.ok());
}

// From the Python package xxhash, on both sides of each length where XXH3 changes its method.
TEST(Hash, IsXxh3) {
  constexpr std::pair<std::size_t, std::uint64_t> kVectors[] = {
      {0, 0x2d06800538d394c2},   {1, 0xe12ef9d2eb86ceeb},   {3, 0x5c83885a0fb5d516},
      {4, 0x244f36de481e7522},   {8, 0x96cc97a6768fd7a9},   {9, 0x4781d83b8e99d495},
      {16, 0x913bd4a8038027a7},  {17, 0x2bf6f66973a6179d},  {128, 0xc4399c7829d0628f},
      {129, 0x8433489056750b32}, {240, 0x3c0bb96864e543a1}, {241, 0xbff7215089202d8f},
      {2000, 0x8e1f078ad68877fa}};
  for (const auto& [size, expected] : kVectors) {
    std::string bytes;
    for (std::size_t i = 0; i < size; ++i) bytes.push_back(static_cast<char>(i * 7 + 1));
    EXPECT_EQ(Hash(bytes), expected) << size;
  }
  EXPECT_EQ(Hash("ann", 99), 0xb1390aa403b6f799u);
}

TEST(Text, IntsAreStrict) {
  for (const std::int64_t value : {INT64_MIN, std::int64_t{0}, INT64_MAX}) {
    std::string text;
    AppendInt(text, value);
    EXPECT_EQ(ParseInt(text), value);
  }
  for (const char* text : {"", "-", "+1", " 1", "1 ", "1.0", "0x1", "9223372036854775808"}) {
    EXPECT_EQ(ParseInt(text), std::nullopt) << text;
  }
}

TEST(Text, Base64RoundTrips) {
  EXPECT_EQ(DecodeBase64("+/8="), "\xFB\xFF");
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    std::string text;
    AppendBase64(text, bytes);
    RC_ASSERT(DecodeBase64(text).value() == bytes);
  }));
}

TEST(Text, Base64IsPaddedAndUnbroken) {
  for (const std::string& text : {"AQ"s, "AQ="s, "AQ.."s, "AQ  "s, "AQI\n"s, "AQ\0\0"s, "A==="s,
                                  "AQID\nAQID"s, "AQID    "s, "-_8="s, "AQ==AQ=="s, "===="s}) {
    EXPECT_EQ(DecodeBase64(text), std::nullopt) << text;
  }
}

TEST(Text, SealedTextOpensOnlyUnalteredAndForItsPurpose) {
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const std::string sealed = Seal("marker", bytes);
    RC_ASSERT(sealed.find_first_of("+/= ") == std::string::npos);
    RC_ASSERT(Unseal("marker", sealed).value() == bytes);
    RC_ASSERT(!Unseal("token", sealed));
    RC_ASSERT(!Unseal("marker", sealed + " "));
    for (std::size_t i = 0; i < sealed.size(); ++i) {
      std::string altered = sealed;
      ++altered[i];
      RC_ASSERT(!Unseal("marker", altered));
      RC_ASSERT(!Unseal("marker", sealed.substr(0, i)));
    }
  }));
}

TEST(Text, AQuoteIsShortAndUtf8) {
  EXPECT_EQ(Quote("né"), "'né'");
  EXPECT_EQ(Quote("a\xFF"), "'a\\xff'");
  EXPECT_EQ(Quote(std::string(119, 'a') + "€"), "'" + std::string(119, 'a') + "...'");
  EXPECT_TRUE(rc::check([](const std::string& bytes) {
    const std::string quoted = Quote(bytes + bytes + bytes);
    RC_ASSERT(IsUtf8(quoted));
    RC_ASSERT(quoted.size() < std::size_t{500});
  }));
}

TEST(Text, SplitsTrimsAndIgnoresCase) {
  std::string_view rest = "a,, b\t";
  EXPECT_EQ(TakeUntil(rest, ','), "a");
  EXPECT_EQ(TakeUntil(rest, ','), "");
  EXPECT_EQ(Trim(TakeUntil(rest, ',')), "b");
  EXPECT_EQ(rest, "");
  EXPECT_TRUE(EqualsIgnoringCase("Content-Type", "content-TYPE"));
  EXPECT_FALSE(EqualsIgnoringCase("a[", "a{"));
}

TEST(Json, KeepsTypesApart) {
  JsonParser parser;
  std::string text = R"({"i": -3, "d": 2.0, "s": "\u00e9", "b": true, "n": null, "a": [1, 2],
                         "u": 9223372036854775808})";
  const Json json = Must(parser.Parse(text));
  EXPECT_EQ(json.Find("i")->AsInt(), -3);
  EXPECT_EQ(json.Find("i")->AsDouble(), std::nullopt);
  EXPECT_EQ(json.Find("d")->AsDouble(), 2.0);
  EXPECT_EQ(json.Find("d")->AsInt(), std::nullopt);
  EXPECT_EQ(json.Find("u")->AsInt(), std::nullopt);
  EXPECT_EQ(json.Find("s")->AsString(), "é");
  EXPECT_EQ(json.Find("b")->AsBool(), true);
  EXPECT_FALSE(json.Find("n") || json.Find("absent") || json.Find("a")->Find("i"));
  EXPECT_EQ(json.Find("a")->Text(), "[1,2]");
  EXPECT_EQ(json.size(), 7u);

  int visits = 0;
  const Status stopped =
      json.Find("a")->ForEachElement([&](Json) -> Status { return Invalid("visit {}", ++visits); });
  EXPECT_THAT(Status(Within("a", stopped.error())), FailsWith(kInvalid, "a: visit 1"));
  EXPECT_EQ(visits, 1);
}

TEST(Json, AMistakeIsLocated) {
  const std::pair<std::string, const char*> kCases[] = {
      {"", "byte 0"},
      {R"({"a" 1})", "byte 5"},
      {"[1] 2", "byte 4"},
      {"[\"\xFF\"]", "byte 2"},
      {R"(["\ud800"])", "byte 2"},
      {"{}\0"s, "malformed JSON"},
      {"\xFF\xFE{\0}\0"s, "UTF-16"},
      {"[1, 01]", "byte 5"},
      {"[1, 1e999]", "beyond 64 bits, at byte 4"},
      {"[1, 99999999999999999999]", "beyond 64 bits, at byte 4"}};
  JsonParser parser;
  for (auto [text, detail] : kCases) {
    EXPECT_THAT(parser.Parse(text), FailsWith(kInvalid, detail)) << text;
  }
}

TEST(Json, NestingStopsAtTheLimit) {
  JsonParser parser;
  const auto parse = [&](std::size_t depth) {
    std::string text = std::string(depth, '[') + "1" + std::string(depth, ']');
    return parser.Parse(text);
  };
  EXPECT_TRUE(parse(limits::kJsonNesting));
  EXPECT_THAT(parse(limits::kJsonNesting + 1), FailsWith(kInvalid, "more than 80 levels"));
  EXPECT_THAT(parse(limits::kMiB), FailsWith(kInvalid, "more than 80 levels deep at byte 80"));
  parser.Recycle();
  EXPECT_TRUE(parse(limits::kJsonNesting));
  EXPECT_FALSE(parse(limits::kJsonNesting + 1));
}

TEST(Json, AnyStringReadsBack) {
  std::string original = "é€😀";
  for (int c = 0; c < 0x80; ++c) original.push_back(static_cast<char>(c));
  std::string text;
  AppendJsonString(text, original);
  JsonParser parser;
  EXPECT_EQ(Must(parser.Parse(text)).AsString(), original);
}

TEST(ThreadPool, RunsWaitingJobsConcurrentlyAndFinishesAll) {
  constexpr std::size_t kThreads = 3;
  std::latch all_running(kThreads);
  std::size_t jobs_by_thread[kThreads] = {};
  {
    ThreadPool pool(kThreads);
    for (std::size_t i = 0; i < kThreads; ++i) {
      pool.Submit([&](std::size_t) { all_running.arrive_and_wait(); });
    }
    for (int i = 0; i < 1000; ++i) {
      pool.Submit([&](std::size_t thread) { ++jobs_by_thread[thread]; });
    }
  }
  EXPECT_EQ(jobs_by_thread[0] + jobs_by_thread[1] + jobs_by_thread[2], 1000u);
}

}  // namespace
}  // namespace sheaf
