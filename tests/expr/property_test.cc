#include <random>

#include "tests/expr/items.h"

// Random expressions from a fixed seed. A failure prints the expression and the item.
namespace sheaf::expr {
namespace {

// Neighbours, values equal across types, and values that equal nothing.
constexpr const char* kLiterals[] = {"0",
                                     "1",
                                     "2",
                                     "-1",
                                     "9007199254740992",
                                     "9007199254740993",
                                     "9007199254740992.0",
                                     "-0.0",
                                     "1.0",
                                     "1.5",
                                     "inf",
                                     "nan",
                                     "''",
                                     "'a'",
                                     "'ab'",
                                     "'b'",
                                     "1:0",
                                     "1:1",
                                     "true",
                                     "false",
                                     "blob('')",
                                     "blob('YQ==')"};
constexpr const char* kNames[] = {"a", "b", "c"};
constexpr const char* kComparisons[] = {"==", "!=", "<", "<=", ">", ">="};

class Property : public testing::Test {
 protected:
  std::size_t Below(std::size_t bound) { return random_() % bound; }

  template <std::size_t kSize>
  std::string OneOf(const char* const (&choices)[kSize]) {
    return choices[Below(kSize)];
  }

  // Replaces each mark with random text: # a literal, @ a name, ? a comparison, % a small int, and
  // $ what `inner` gives.
  std::string Fill(std::string_view form, const std::function<std::string()>& inner = {}) {
    std::string text;
    for (const char c : form) {
      switch (c) {
        case '#': text += OneOf(kLiterals); break;
        case '@': text += OneOf(kNames); break;
        case '?': text += OneOf(kComparisons); break;
        case '%': text += std::to_string(Below(3)); break;
        case '$': text += inner(); break;
        default: text += c;
      }
    }
    return text;
  }

  std::vector<std::string> RandomItems(std::size_t count) {
    std::vector<std::string> items;
    while (items.size() < count) items.push_back(Item(Fill("@=#; @=#; @=#; @=#")));
    return items;
  }

  std::string RandomCondition(int depth) {
    constexpr const char* kTests[] = {
        "@ ? #",       "# ? @",          "@ == #",       "@ ? @",       "@ IN (#, #, #, #)",
        "@ IN (#, @)", "starts(@, 'a')", "starts(#, @)", "exists(@)",   "@",
        "@ + 1 ? #",   "-@ ? #",         "# ? #",        "(@ ? #) ? #", "(a == # OR # == a)"};
    constexpr const char* kForms[] = {"$ AND $", "$ AND $", "($ AND $)",       "($ OR $)",
                                      "$ OR $",  "NOT ($)", "if_else($, $, $)"};
    if (depth == 0 || Below(4) == 0) return Fill(OneOf(kTests));
    return Fill(OneOf(kForms), [&] { return RandomCondition(depth - 1); });
  }

 private:
  std::mt19937_64 random_{1};
};

// Judged by the language itself, with the constraint's values bound to placeholders.
bool Satisfies(const std::string& item, const Constraint& constraint) {
  constexpr const char* kForms[] = {"{}==:v", "{}<:v",  "{}<=:v",
                                    "{}>:v",  "{}>=:v", "starts({},:v)"};
  const std::string text =
      fmt::format(fmt::runtime(kForms[static_cast<int>(constraint.test)]), constraint.attribute);
  for (const Value& value : constraint.values) {
    const Attribute binding{"v", value};
    if (Matches(item, text, {&binding, 1})) return true;
  }
  return false;
}

TEST_F(Property, EveryMatchSatisfiesEveryConstraint) {
  const std::vector<std::string> items = RandomItems(50);
  int checked = 0;
  for (int round = 0; round < 1500; ++round) {
    const std::string text = RandomCondition(round % 4);
    Condition condition;
    Must(condition.Parse(text));
    for (const Constraint& constraint : condition.Constraints()) {
      for (const std::string& stored : items) {
        if (const ItemView item = View(stored); !condition.Test(&item).value()) continue;
        ASSERT_TRUE(Satisfies(stored, constraint)) << text << " on " << Shown(stored);
        ++checked;
      }
    }
  }
  EXPECT_GT(checked, 1000);
}

TEST_F(Property, EveryMatchPassesTheTermsOnSomeOfItsAttributes) {
  const std::vector<std::string> items = RandomItems(30);
  int pruned = 0;
  for (int round = 0; round < 1000; ++round) {
    const std::string text = RandomCondition(round % 4);
    Condition condition;
    Must(condition.Parse(text));
    std::vector<std::string_view> names;
    for (const char* name : kNames) {
      if (Below(3) != 0) names.emplace_back(name);
    }
    const Condition partial = condition.TermsOn(names);
    for (const std::string& stored : items) {
      const ItemView item = View(stored);
      std::vector<Attribute> known;
      for (const std::string_view name : names) {
        if (const auto value = item.Find(name)) known.push_back({name, *value});
      }
      if (partial.Test(known).value()) continue;
      ASSERT_FALSE(condition.Test(&item).value()) << text << " on " << Shown(stored);
      ++pruned;
    }
  }
  EXPECT_GT(pruned, 1000);
}

TEST_F(Property, InIsAnOrOfEqualities) {
  const std::vector<std::string> items = RandomItems(40);
  for (int round = 0; round < 150; ++round) {
    std::string list = Fill("#");
    std::string equalities = "a == " + list;
    for (std::size_t more = Below(12); more > 0; --more) {
      const std::string member = Fill(Below(8) == 0 ? "@" : "#");
      list += ", " + member;
      equalities += " OR a == " + member;
    }
    const std::string text = fmt::format("(a IN ({})) == ({})", list, equalities);
    for (const std::string& item : items) {
      ASSERT_TRUE(Matches(item, text)) << text << " on " << Shown(item);
    }
  }
}

TEST_F(Property, AnAttributeComparesAsItsValueDoes) {
  for (const char* value : kLiterals) {
    const std::string item = Item(std::string("a=") + value);
    for (const char* other : kLiterals) {
      for (const char* comparison : kComparisons) {
        const std::string text =
            fmt::format("(a {1} {2}) == ({0} {1} {2}) AND ({2} {1} a) == ({2} {1} {0})", value,
                        comparison, other);
        ASSERT_TRUE(Matches(item, text)) << text;
      }
    }
  }
}

// An int expression, written with as few parentheses as precedence allows, and its value.
struct Arithmetic {
  std::string text;
  int precedence;
  std::optional<__int128> value;  // None after a fault.
};

std::optional<__int128> Calculate(std::string_view symbol, __int128 a, __int128 b) {
  const bool shifts = symbol == "<<" || symbol == ">>";
  if ((shifts && (b < 0 || b > 63)) || (symbol == "/" && b == 0)) return std::nullopt;
  __int128 result = 0;
  switch (symbol[0]) {
    case '|': return a | b;
    case '^': return a ^ b;
    case '&': return a & b;
    case '<': return static_cast<std::int64_t>(a << b);
    case '>': return a >> b;
    case '+': result = a + b; break;
    case '-': result = a - b; break;
    case '*': result = a * b; break;
    default: result = a / b;
  }
  return result < INT64_MIN || result > INT64_MAX ? std::nullopt : std::optional(result);
}

TEST_F(Property, IntArithmeticFollowsAWiderModel) {
  constexpr std::int64_t kInts[] = {0, 1, 2, 3, 5, 63, -1, -7, 1LL << 31, INT64_MAX, INT64_MIN};
  constexpr std::pair<const char*, int> kOperators[] = {
      {"|", 1}, {"^", 2}, {"&", 3}, {"<<", 4}, {">>", 4}, {"+", 5}, {"-", 5}, {"*", 6}, {"/", 6}};
  const std::function<Arithmetic(int)> generate = [&](int depth) -> Arithmetic {
    if (depth == 0 || Below(5) == 0) {
      const std::int64_t value = kInts[Below(std::size(kInts))];
      return {std::to_string(value), 7, value};
    }
    const auto [symbol, precedence] = kOperators[Below(std::size(kOperators))];
    const Arithmetic a = generate(depth - 1);
    const Arithmetic b = generate(depth - 1);
    return {(a.precedence < precedence ? "(" + a.text + ")" : a.text) + symbol +
                (b.precedence <= precedence ? "(" + b.text + ")" : b.text),
            precedence, a.value && b.value ? Calculate(symbol, *a.value, *b.value) : std::nullopt};
  };
  for (int round = 0; round < 3000; ++round) {
    const Arithmetic expected = generate(3);
    const Result<std::string> item = Updated("", "x=" + expected.text);
    ASSERT_EQ(item.has_value(), expected.value.has_value()) << expected.text;
    if (!item) continue;
    ASSERT_EQ(View(*item).Find("x"), Value::Int(static_cast<std::int64_t>(*expected.value)))
        << expected.text;
  }
}

// Within one update, values share and reuse their bytes; between two they cannot.
TEST_F(Property, OneUpdateEqualsItsStatementsOneAtATime) {
  constexpr const char* kStatements[] = {"@=@",
                                         "@=@+@",
                                         "@=@+@[%..2]",
                                         "@[%]=@[%]+%",
                                         "@[0..1]=@[1..2]",
                                         "@[0..2]=@",
                                         "@[%..2]=%",
                                         "@=if_else(@[0]?%, @, @+@)",
                                         "@=pmax(@, @)",
                                         "REMOVE @",
                                         "@=@[0..2]",
                                         "@=if_not_exists(@, v)+v",
                                         "s@=s@+s@",
                                         "s@=s@+'%'",
                                         "s@=max(s@, s@)+'%'",
                                         "s@=s@"};
  const std::string start =
      Item("v=init_array(3,'int',1); v[1]=5; a=v; b=psum(v,v); c=psum(b,v); sa='x'; sb='y'; sc=''");
  for (int round = 0; round < 200; ++round) {
    std::string text;
    std::string stepwise = start;
    for (int step = 0; step < 20; ++step) {
      const std::string statement = Fill(OneOf(kStatements));
      if (const Result<std::string> next = Updated(stepwise, statement)) {
        stepwise = *next;
        text += statement + ";";
      } else {
        ASSERT_FALSE(Updated(start, text + statement)) << text << statement;
      }
    }
    ASSERT_EQ(Shown(Must(Updated(start, text))), Shown(stepwise)) << text;
  }
}

TEST_F(Property, DamagedTextRunsOrGetsAPositionedError) {
  constexpr const char* kForms[] = {
      "@[%..%]=psum(@[%..%], blob('MEGrAAEAAAAIAAAABQEAAAAAAAAAAPA/')); delete(@)",
      "SET @=if_not_exists(@, -#) + min(#, @) * ~%; REMOVE `@`",
      "@=regexp_instr(@, 'a+') IN (-#, (#), length(#), sum(init_array(%, 'int', #)))", "@=$"};
  constexpr const char* kDamage[] = {"",  "(", ")", "[", "]", ",",    ";",    "'",    "`",
                                     ":", ".", "-", "=", "e", "\xC3", " IN ", " NOT "};
  const std::vector<std::string> items = RandomItems(10);
  int ran = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = Fill(OneOf(kForms), [&] { return RandomCondition(2); });
    for (std::size_t edits = Below(3); edits > 0; --edits) {
      const std::size_t at = Below(text.size() + 1);
      const std::size_t size = Below(4);
      text.replace(at, size, OneOf(kDamage));
    }
    const Result<std::string> result = Updated(items[Below(items.size())], text);
    ran += result.has_value();
    if (result) continue;
    ASSERT_THAT(result, FailsWith(Code::kInvalidArgument, "at byte ")) << text;
    ASSERT_FALSE(result.error().detail.ends_with(": ")) << text;
  }
  EXPECT_GT(ran, 100);
}

}  // namespace
}  // namespace sheaf::expr
