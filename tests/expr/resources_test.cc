#include <thread>

#include "base/limits.h"
#include "tests/expr/allocations.h"
#include "tests/expr/items.h"

namespace sheaf::expr {
namespace {

TEST(Resources, EveryKindOfNestingStopsAtTheLimit) {
  const std::pair<const char*, const char*> kLevels[] = {
      {"(", ")"},     {"NOT ", ""},    {"~", ""},
      {"- ", ""},     {"v[", "]"},     {"v[0..", "]"},
      {"sqrt(", ")"}, {"1 IN (", ")"}, {"a OR b AND 0 != 1 | 1 ^ 1 & 1 << 1 + 1 * (", ")"}};
  const std::string item = Item("b=true");
  for (const auto& [open, close] : kLevels) {
    SCOPED_TRACE(open);
    const auto nested = [open = open, close = close](std::size_t depth) {
      return Repeat(open, depth) + "b" + Repeat(close, depth);
    };
    EXPECT_TRUE(Matches(item, nested(limits::kExpressionNesting) + " OR b"));
    for (const std::size_t depth : {limits::kExpressionNesting + 1, std::size_t{100'000}}) {
      EXPECT_THAT(Condition().Parse(nested(depth)), FailsWith(kInvalid, "nested more than 100"));
    }
  }
}

TEST(Resources, BriefEffortTurnsDownWhatCouldRunLong) {
  const std::string conditions[] = {"sum(init_array(n, 'int')) > 0", "regexp_instr(s, 'a+') == 0",
                                    Repeat("contains(s, 'x') OR ", 100) + "false"};
  const std::string updates[] = {"n = sum(init_array(1000000, 'int'))",
                                 "s = 'ab';" + Repeat("s = s + s;", 20),
                                 "n = regexp_instr('b', 'a+')"};
  const auto gives_up = FailsWith(Code::kWouldBlock, "");
  for (const std::string& text : conditions) {
    EXPECT_THAT(Condition().Parse(text, {}, Effort::kBrief), gives_up);
  }
  for (const std::string& text : updates) {
    EXPECT_THAT(Updated("", text, {}, Effort::kBrief), gives_up);
  }

  const std::string item = Must(Updated(
      "", "v = init_array(48, 'double'); v[0..2] = pmax(v[0..2], v[3..5])", {}, Effort::kBrief));
  Must(Condition().Parse("length(v) IN (" + Repeat("1, ", 1000) + "48) AND exists(v)", {},
                         Effort::kBrief));
  EXPECT_THAT(Updated(item, "v[99] = 1", {}, Effort::kBrief),
              FailsWith(kInvalid, "outside an array"));
  for (const std::string& text : conditions) Must(Condition().Parse(text));
  for (const std::string& text : updates) Must(Updated("", text));
}

TEST(Resources, LongChainsNeedNoStack) {
  constexpr std::size_t kTerms = 100'000;
  EXPECT_TRUE(Matches("", Repeat("1+", kTerms) + "0 == 100000"));
  EXPECT_TRUE(Matches("", Repeat("a OR ", kTerms) + "true"));
  const std::string conjunction = Repeat("a AND ", kTerms) + "b";
  Condition condition;
  Must(condition.Parse(conjunction));
  EXPECT_THAT(condition.Names(), testing::ElementsAre("a", "b"));
}

// Copying the value for each step would pass the limit on work.
TEST(Resources, ValuesAreEditedAndExtendedInPlace) {
  constexpr std::size_t kSteps = 2000;
  const std::string text(limits::kMiB, 'x');
  const Attribute bindings[] = {{"text", Value::String(text)}};
  const std::string item =
      Must(Updated("", "s=:text; v=init_array(130000,'double'); w=v", bindings));
  const std::string result =
      Must(Updated(item, Repeat("v[7]=v[7]+1; v[8..9]=psum(v[8..9],v[6..7]); v=if_else(false,0,v);"
                                "s=if_not_exists(s,'')+'y'; w=w+v[0..0];",
                                kSteps) +
                             "t=s" + Repeat("+'z'", kSteps)));
  EXPECT_TRUE(Matches(result,
                      "v[7]==2000 AND v[9]==2001000 AND length(w)==132000 AND ends(s,'yy') AND "
                      "length(t)==1048576+4000"));
}

TEST(Resources, AValueMayNotOutgrowAnItem) {
  const std::string half(limits::kItemBytes / 2, 'x');
  const Attribute bindings[] = {{"half", Value::Blob(half)}};
  EXPECT_EQ(Must(Updated("", "n=length(:half+:half)", bindings)), Item("n=32*1024*1024"));
  EXPECT_THAT(Updated("", "n=length(:half+:half+blob('AA=='))", bindings),
              FailsWith(kInvalid, "the value would have 33554433 bytes"));
  EXPECT_THAT(Updated("", "a=:half; b=a", bindings), FailsWith(Code::kTooLarge));
  EXPECT_THAT(Updated("", "v=init_array(9223372036854775807,'int')"), FailsWith(kInvalid));
}

TEST(Resources, LiveMemoryIsBounded) {
  const std::string part(limits::kExpressionLiveBytes / 8, 'x');
  const Attribute bindings[] = {{"part", Value::String(part)}};
  std::string held = "s=:part;";
  std::string freed = held;
  for (int i = 0; i < 9; ++i) {
    held += fmt::format("a{}=s+'y';", i);
    freed += fmt::format("a{0}=s+'y'; REMOVE a{0};", i);
  }
  EXPECT_THAT(Updated("", held, bindings), FailsWith(Code::kTooLarge, "would hold more than"));
  EXPECT_EQ(View(Must(Updated("", freed, bindings))).attributes.size(), 1u);
}

TEST(Resources, WorkIsBounded) {
  const std::string text(limits::kMiB, 'x');
  const Attribute bindings[] = {{"text", Value::String(text)}};
  const std::string item = Must(Updated("", "s=:text", bindings));
  const std::string allowed = Repeat("s==s AND ", limits::kExpressionWorkBytes / text.size());
  EXPECT_TRUE(Matches(item, allowed + "true"));
  const std::string too_long = allowed + "NOT s!=s";
  const ItemView view = View(item);
  Condition condition;
  Must(condition.Parse(too_long));
  EXPECT_THAT(condition.Test(&view), FailsWith(Code::kTooLarge, "would read or write"));
  EXPECT_THAT(Updated(item, "x=" + allowed + "s==s"),
              FailsWith(Code::kTooLarge, "would read or write"));
}

TEST(Resources, BoundValuesCountAtEachUse) {
  const std::string text(limits::kMiB, 'x');
  const Attribute bindings[] = {{"t", Value::String(text)}};
  const std::string allowed = Repeat("a=:t;", limits::kExpressionBoundBytes / text.size());
  EXPECT_TRUE(Update().Parse(allowed, bindings));
  EXPECT_THAT(Update().Parse(allowed + "a=:t", bindings), FailsWith(kInvalid, "at each use"));
}

TEST(Resources, PatternsAreBounded) {
  const auto call = [](const std::string& pattern) {
    return "regexp_instr(s,'" + pattern + "') >= 0";
  };
  EXPECT_TRUE(Condition().Parse(call(std::string(limits::kPatternBytes, 'a'))));
  EXPECT_THAT(Condition().Parse(call(std::string(limits::kPatternBytes + 1, 'a'))),
              FailsWith(kInvalid, "the limit is 8192"));
  EXPECT_THAT(Condition().Parse(call(Repeat(".{1000}", 100))), FailsWith(kInvalid, "too large"));

  const std::string allowed = Repeat(call("a") + " OR ", limits::kPatternsPerExpression);
  EXPECT_TRUE(Condition().Parse(allowed + "false"));
  EXPECT_THAT(Condition().Parse(allowed + call("a")), FailsWith(kInvalid, "64 patterns"));

  // A backtracking matcher would never finish.
  EXPECT_FALSE(Matches(Item("s='" + std::string(5000, 'a') + "'"), call("(a*)*b")));
}

TEST(Resources, TextPastTheRequestLimitIsRefused) {
  EXPECT_THAT(Update().Parse(std::string(limits::kJsonBodyBytes + 1, ' ')),
              FailsWith(kInvalid, "the limit is 16777216"));
}

TEST(Resources, ParsingAndApplyingAgainAllocatesNothing) {
  std::string text = "n=if_not_exists(n,0)+1; s=s+'more'; REMOVE gone;";
  for (int i = 0; i < 200; ++i) {
    text += fmt::format(
        "v{0}=if_else(if_not_exists(t,0:0)<9:0,init_array(50,'double'),v{0}); v{0}[3]=v{0}[3]+1.5;"
        "v{0}[1..1]=pmax(v{0}[1..1],blob('MEGrAAEAAAAIAAAABQEAAAAAAAAAAPA/'));",
        i);
  }
  const std::string stored = Item("s='a string too long to be stored inline'");
  const ItemView item = View(stored);
  Condition condition;
  Update update;
  std::string encoded;
  const auto allocations_of_a_request = [&] {
    const std::size_t before = Allocations();
    Must(condition.Parse("absent > 1 OR s * 2 == 1 OR sum(s) == 1 OR length(s + s) IN (74, 3)"));
    Must(update.Parse(text));
    EXPECT_TRUE(condition.Test(&item).value());
    Must(update.Apply(&item, Update::Others::kKeep, {}, encoded));
    return Allocations() - before;
  };
  EXPECT_GT(allocations_of_a_request(), 0u);
  for (int i = 0; i < 10; ++i) EXPECT_EQ(allocations_of_a_request(), 0u);
}

TEST(Resources, OneParseServesConcurrentThreads) {
  Condition condition;
  Update update;
  Must(condition.Parse("regexp_instr(s + 'z', 'a+z') == 0 AND n IN (1, 2)"));
  Must(update.Parse("s=s+s; v=init_array(9,'int',n); n=sum(v); REMOVE v"));
  const std::string stored = Item("s='aa'; n=2");
  const std::string expected = Item("s='aaaa'; n=18");
  const ItemView item = View(stored);
  const auto work = [&] {
    std::string encoded;
    for (int i = 0; i < 500; ++i) {
      ASSERT_TRUE(condition.Test(&item).value());
      ASSERT_TRUE(update.Apply(&item, Update::Others::kKeep, {}, encoded));
      ASSERT_EQ(encoded, expected);
    }
  };
  std::thread other(work);
  work();
  other.join();
}

}  // namespace
}  // namespace sheaf::expr
