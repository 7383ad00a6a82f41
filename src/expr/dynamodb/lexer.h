#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace sheaf::dynamodb {

enum class Dialect : std::uint8_t { kExpression, kPartiql };

struct Token {
  enum class Kind : std::uint8_t {
    kEnd,
    kWord,
    kNumber,  // In an expression it has only digits.
    kSymbol,  // Also any byte that starts no token, and the start of an unclosed one.
    // Expressions have these two.
    kNamePlaceholder,
    kValuePlaceholder,
    // PartiQL has these two, which include their quotes.
    kQuotedName,
    kString,
  };

  Kind kind = Kind::kEnd;
  std::string_view text;
};

// Removes the first token from `text`, with the white space and comments before it.
Token TakeToken(std::string_view& text, Dialect dialect);

// Whether DynamoDB refuses the word, in any letter case, as a bare name in an expression.
bool IsReservedWord(std::string_view word);

}  // namespace sheaf::dynamodb
