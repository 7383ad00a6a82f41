#pragma once

#include <cstdint>
#include <string_view>

#include "expr/core/op.h"

namespace sheaf::expr {

struct Token {
  enum class Kind : std::uint8_t {
    kEnd,
    kMistake,  // `text` says what is wrong.
    kWord,
    kQuotedName,
    kMember,  // A period and a word, or a name in backticks.
    kPlaceholder,
    kString,
    kInt,  // These three have no sign.
    kDouble,
    kTimestamp,
    kTrue,
    kFalse,
    kSet,
    kRemove,
    kOperator,  // AND, OR, NOT and IN too.
    kOpen,
    kClose,
    kOpenBracket,
    kCloseBracket,
    kComma,
    kSemicolon,
    kDots,
    kAssign,
  };

  Kind kind = Kind::kEnd;
  Op op = Op::kNone;  // For an operator. A sign is kAdd or kSubtract.
  std::uint32_t position = 0;
  std::string_view text;  // Without quotes, backticks, a member's period or a placeholder's colon.
};

class Lexer {
 public:
  explicit Lexer(std::string_view text) : text_(text) {}

  Token Next();

  // From now on there is only the end.
  void Stop() { next_ = text_.size(); }

 private:
  Token Word();
  Token Number();
  Token Quoted(Token::Kind kind);
  Token Member();
  Token Punctuation();

  // These make a token of the text from start_.
  Token Until(std::size_t end, Token::Kind kind, Op op = Op::kNone);
  Token Operator(std::size_t size, Op op);
  Token Mistake(std::string_view what);

  char At(std::size_t index) const { return index < text_.size() ? text_[index] : '\0'; }
  std::size_t SkipDigits(std::size_t index) const;
  std::size_t SkipWord(std::size_t index) const;

  std::string_view text_;
  std::size_t start_ = 0;
  std::size_t next_ = 0;
};

}  // namespace sheaf::expr
