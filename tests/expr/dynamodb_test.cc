// DynamoDB's tokens, and the names that its attributes are stored under.
#include <map>
#include <random>

#include "expr/dynamodb/attribute_names.h"
#include "expr/dynamodb/lexer.h"
#include "model/names.h"
#include "tests/support/results.h"

namespace sheaf::dynamodb {
namespace {

// With a bar after each.
std::string TokensOf(std::string_view text, Dialect dialect) {
  std::string tokens;
  for (Token token; (token = TakeToken(text, dialect)).kind != Token::Kind::kEnd;) {
    tokens.append(token.text).push_back('|');
  }
  return tokens;
}

TEST(DynamoDbLexer, SplitsAnExpression) {
  EXPECT_EQ(TokensOf(" a_1.#0[12]<>:_\n<=# é--1.5", Dialect::kExpression),
            "a_1|.|#0|[|12|]|<>|:_|<=|#|é|-|-|1|.|5|");
}

TEST(DynamoDbLexer, SplitsAStatement) {
  EXPECT_EQ(TokensOf(R"(_a."b""c"!='d''' <<.5,1.e-3,2e>>/* x */-- y)"
                     "\n?",
                     Dialect::kPartiql),
            R"(_a|.|"b""c"|!=|'d'''|<<|.5|,|1.e-3|,|2|e|>>|?|)");
  EXPECT_EQ(TokensOf("'a'' /*/", Dialect::kPartiql), "'|a|''|/|*|/|");
}

TEST(DynamoDbLexer, KnowsTheReservedWordsInAnyCase) {
  for (const char* word : {"ABORT", "zone", "LocalTimestamp"}) EXPECT_TRUE(IsReservedWord(word));
  for (const char* word : {"", "remove", "zones", "localtimestamp_and_more"}) {
    EXPECT_FALSE(IsReservedWord(word)) << word;
  }
}

TEST(DynamoDbNames, EachHasAWritableNameOfItsOwnThatLeadsBack) {
  const std::string pieces[] = {"_",
                                "__",
                                "%",
                                "2C",
                                ",",
                                "*",
                                "\x7F",
                                "é",
                                "name",
                                std::string(83, 'x'),
                                std::string(1, '\0')};
  std::mt19937 random(1);
  std::map<std::string, std::string> given_by_stored;
  for (int round = 0; round < 5000; ++round) {
    std::string given;
    for (int count = 1 + round % 12; count > 0; --count)
      given += pieces[random() % std::size(pieces)];
    BlobStore blobs;
    const AttributeName name = Must(AttributeName::Of(given, blobs));
    ASSERT_TRUE(CheckWritableAttribute(name.stored)) << given;
    ASSERT_EQ(given_by_stored.emplace(name.stored, given).first->second, given);
    std::string storage;
    const Attribute back = Unescape(Must(name.With(Value::Int(7), blobs)), storage);
    ASSERT_TRUE(back.name == given && back.value == Value::Int(7)) << given;
  }
}

}  // namespace
}  // namespace sheaf::dynamodb
