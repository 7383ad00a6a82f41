#include "expr/v3io/lexer.h"

#include "base/text.h"

namespace sheaf::expr {
namespace {

using Kind = Token::Kind;

bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }
bool IsDigit(char c) { return c >= '0' && c <= '9'; }
char Lower(char letter) { return static_cast<char>(letter | 0x20); }
bool StartsWord(char c) { return (Lower(c) >= 'a' && Lower(c) <= 'z') || c == '_'; }

struct Keyword {
  std::string_view text;
  Kind kind;
  Op op = Op::kNone;
};

constexpr Keyword kKeywords[] = {
    {"and", Kind::kOperator, Op::kAnd},
    {"or", Kind::kOperator, Op::kOr},
    {"not", Kind::kOperator, Op::kNot},
    {"in", Kind::kOperator, Op::kIn},
    {"set", Kind::kSet},
    {"remove", Kind::kRemove},
    {"true", Kind::kTrue},
    {"false", Kind::kFalse},
    {"inf", Kind::kDouble},
    {"nan", Kind::kDouble},
};
constexpr std::size_t kShortestKeyword = 2;
constexpr std::size_t kLongestKeyword = 6;

}  // namespace

Token Lexer::Next() {
  while (IsSpace(At(next_))) ++next_;
  start_ = next_;
  if (start_ == text_.size()) return Until(start_, Kind::kEnd);
  const char c = text_[start_];
  if (StartsWord(c)) return Word();
  if (IsDigit(c) || (c == '.' && IsDigit(At(start_ + 1)))) return Number();
  return Punctuation();
}

Token Lexer::Word() {
  const std::size_t end = SkipWord(start_);
  const std::string_view word(text_.data() + start_, end - start_);
  if (word.size() >= kShortestKeyword && word.size() <= kLongestKeyword) {
    for (const Keyword& keyword : kKeywords) {
      if (keyword.text[0] == Lower(word[0]) && EqualsIgnoringCase(keyword.text, word)) {
        return Until(end, keyword.kind, keyword.op);
      }
    }
  }
  return Until(end, Kind::kWord);
}

Token Lexer::Number() {
  const std::size_t whole_end = SkipDigits(start_);
  std::size_t end = whole_end;
  if (At(end) == ':') {
    end += At(end + 1) == '-' ? 2 : 1;
    if (!IsDigit(At(end))) return Mistake("write a timestamp as <seconds>:<nanoseconds>");
    return Until(SkipDigits(end), Kind::kTimestamp);
  }
  if (At(end) == '.' && At(end + 1) != '.') end = SkipDigits(end + 1);
  if (At(end) == 'e' || At(end) == 'E') {
    const std::size_t digits = end + (At(end + 1) == '+' || At(end + 1) == '-' ? 2 : 1);
    if (IsDigit(At(digits))) end = SkipDigits(digits);
  }
  return Until(end, end == whole_end ? Kind::kInt : Kind::kDouble);
}

Token Lexer::Quoted(Kind kind) {
  const std::size_t close = text_.find(text_[start_], start_ + 1);
  if (close == std::string_view::npos) {
    return Mistake(
        "this quote is never closed; there are no escapes, so pass text that holds both kinds of "
        "quote in a :placeholder");
  }
  Token token = Until(close + 1, kind);
  token.text = token.text.substr(1, token.text.size() - 2);
  return IsUtf8(token.text) ? token : Mistake("the quoted text is not UTF-8");
}

Token Lexer::Member() {
  ++start_;
  return At(start_) == '`' ? Quoted(Kind::kMember) : Until(SkipWord(start_), Kind::kMember);
}

Token Lexer::Punctuation() {
  const char second = At(start_ + 1);
  switch (text_[start_]) {
    case '\'':
    case '"': return Quoted(Kind::kString);
    case '`': return Quoted(Kind::kQuotedName);
    case '(': return Until(start_ + 1, Kind::kOpen);
    case ')': return Until(start_ + 1, Kind::kClose);
    case '[': return Until(start_ + 1, Kind::kOpenBracket);
    case ']': return Until(start_ + 1, Kind::kCloseBracket);
    case ',': return Until(start_ + 1, Kind::kComma);
    case ';': return Until(start_ + 1, Kind::kSemicolon);
    case '+': return Operator(1, Op::kAdd);
    case '-': return Operator(1, Op::kSubtract);
    case '*': return Operator(1, Op::kMultiply);
    case '/': return Operator(1, Op::kDivide);
    case '^': return Operator(1, Op::kBitXor);
    case '~': return Operator(1, Op::kComplement);
    case '&': return second == '&' ? Mistake("write AND for '&&'") : Operator(1, Op::kBitAnd);
    case '|': return second == '|' ? Mistake("write OR for '||'") : Operator(1, Op::kBitOr);
    case '!': return second == '=' ? Operator(2, Op::kNotEqual) : Mistake("write NOT for '!'");
    case '=': return second == '=' ? Operator(2, Op::kEqual) : Until(start_ + 1, Kind::kAssign);
    case '<':
      if (second == '>') return Mistake("write '!=' for '<>'");
      if (second == '<') return Operator(2, Op::kShiftLeft);
      return second == '=' ? Operator(2, Op::kLessOrEqual) : Operator(1, Op::kLess);
    case '>':
      if (second == '>') return Operator(2, Op::kShiftRight);
      return second == '=' ? Operator(2, Op::kGreaterOrEqual) : Operator(1, Op::kGreater);
    case ':': {
      Token token = Until(SkipWord(start_ + 1), Kind::kPlaceholder);
      token.text.remove_prefix(1);
      return token.text.empty() ? Mistake("expected a placeholder's name after ':'") : token;
    }
    case '.':
      if (second == '.') return Until(start_ + 2, Kind::kDots);
      if (StartsWord(second) || second == '`') return Member();
      [[fallthrough]];
    default:
      return Mistake(
          "unexpected character; put a string in quotes, and an unusual attribute name in "
          "backticks");
  }
}

Token Lexer::Until(std::size_t end, Kind kind, Op op) {
  next_ = end;
  return {kind, op, static_cast<std::uint32_t>(start_), {text_.data() + start_, end - start_}};
}

Token Lexer::Operator(std::size_t size, Op op) { return Until(start_ + size, Kind::kOperator, op); }

Token Lexer::Mistake(std::string_view what) {
  Stop();
  return {Kind::kMistake, Op::kNone, static_cast<std::uint32_t>(start_), what};
}

std::size_t Lexer::SkipDigits(std::size_t index) const {
  while (IsDigit(At(index))) ++index;
  return index;
}

std::size_t Lexer::SkipWord(std::size_t index) const {
  while (StartsWord(At(index)) || IsDigit(At(index))) ++index;
  return index;
}

}  // namespace sheaf::expr
