#include "expr/dynamodb/lexer.h"

#include <absl/strings/ascii.h>

#include <algorithm>

namespace sheaf::dynamodb {
namespace {

bool IsWordByte(char c) { return absl::ascii_isalnum(c) || c == '_'; }
bool IsDigitByte(char c) { return absl::ascii_isdigit(c); }

std::size_t EndOfRun(std::string_view text, std::size_t from, bool (*belongs)(char)) {
  while (from < text.size() && belongs(text[from])) ++from;
  return from;
}

void SkipBlanks(std::string_view& text, Dialect dialect) {
  while (true) {
    text.remove_prefix(EndOfRun(text, 0, [](char c) { return absl::ascii_isspace(c); }));
    if (dialect != Dialect::kPartiql) return;
    if (text.starts_with("--")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else if (text.starts_with("/*") && text.find("*/", 2) != std::string_view::npos) {
      text.remove_prefix(text.find("*/", 2) + 2);
    } else {
      return;
    }
  }
}

std::size_t EndOfPartiqlNumber(std::string_view text) {
  std::size_t end = EndOfRun(text, 0, IsDigitByte);
  if (text.substr(end).starts_with('.')) end = EndOfRun(text, end + 1, IsDigitByte);
  if (end == text.size() || absl::ascii_tolower(text[end]) != 'e') return end;
  const std::string_view power = text.substr(end + 1);
  const std::size_t digits = end + 1 + (power.starts_with('-') || power.starts_with('+'));
  const std::size_t last = EndOfRun(text, digits, IsDigitByte);
  return last > digits ? last : end;
}

// A doubled quote stands for one. 0 if the text never closes.
std::size_t EndOfQuoted(std::string_view text) {
  for (std::size_t at = 1; (at = text.find(text.front(), at)) != std::string_view::npos; at += 2) {
    if (at + 1 == text.size() || text[at + 1] != text.front()) return at + 1;
  }
  return 0;
}

std::pair<Token::Kind, std::size_t> MeasureToken(std::string_view text, Dialect dialect) {
  using enum Token::Kind;
  const char first = text.front();
  const bool is_partiql = dialect == Dialect::kPartiql;
  if (absl::ascii_isalpha(first) || (is_partiql && first == '_')) {
    return {kWord, EndOfRun(text, 1, IsWordByte)};
  }
  if (is_partiql) {
    if (IsDigitByte(first) || (first == '.' && text.size() > 1 && IsDigitByte(text[1]))) {
      return {kNumber, EndOfPartiqlNumber(text)};
    }
    if (const std::size_t end = first == '"' || first == '\'' ? EndOfQuoted(text) : 0) {
      return {first == '"' ? kQuotedName : kString, end};
    }
    if (text.starts_with("<<") || text.starts_with(">>") || text.starts_with("!=")) {
      return {kSymbol, 2};
    }
  } else if (IsDigitByte(first)) {
    return {kNumber, EndOfRun(text, 1, IsDigitByte)};
  } else if (first == '#' || first == ':') {
    const std::size_t end = EndOfRun(text, 1, IsWordByte);
    if (end > 1) return {first == '#' ? kNamePlaceholder : kValuePlaceholder, end};
  }
  if (text.starts_with("<=") || text.starts_with(">=") || text.starts_with("<>")) {
    return {kSymbol, 2};
  }
  return {kSymbol, EndOfRun(text, 1, [](char c) { return (c & 0xC0) == 0x80; })};
}

}  // namespace

Token TakeToken(std::string_view& text, Dialect dialect) {
  SkipBlanks(text, dialect);
  if (text.empty()) return {};
  const auto [kind, size] = MeasureToken(text, dialect);
  const Token token{kind, text.substr(0, size)};
  text.remove_prefix(size);
  return token;
}

}  // namespace sheaf::dynamodb
