#include "expr/dynamodb/grammar.h"

#include <algorithm>

#include "base/text.h"

namespace sheaf::dynamodb {
namespace {

struct FunctionName {
  std::string_view name;
  Term::Kind kind;  // kNot stands for the negation of kExists.
  std::size_t operands;
};

constexpr FunctionName kFunctionNames[] = {
    {"attribute_exists", Term::Kind::kExists, 1},   {"attribute_not_exists", Term::Kind::kNot, 1},
    {"attribute_type", Term::Kind::kHasType, 2},    {"begins_with", Term::Kind::kBeginsWith, 2},
    {"contains", Term::Kind::kContains, 2},         {"size", Term::Kind::kSize, 1},
    {"if_not_exists", Term::Kind::kIfNotExists, 2}, {"list_append", Term::Kind::kListAppend, 2}};

constexpr std::pair<std::string_view, Term::Kind> kComparisons[] = {
    {"=", Term::Kind::kEqual},          {"<>", Term::Kind::kNotEqual},
    {"!=", Term::Kind::kNotEqual},      {"<", Term::Kind::kLess},
    {"<=", Term::Kind::kLessOrEqual},   {">", Term::Kind::kGreater},
    {">=", Term::Kind::kGreaterOrEqual}};

bool IsArithmetic(const Term& term) {
  return term.kind == Term::Kind::kPlus || term.kind == Term::Kind::kMinus;
}

Term Negated(bool negates, Term term) {
  return negates ? Term::Of(Term::Kind::kNot, std::move(term)) : std::move(term);
}

}  // namespace

Grammar::Level::Level(Grammar& grammar) : grammar_(grammar) {
  if (++grammar.depth_ <= limit::kOperators) return;
  grammar.Check(Invalid("it is nested over {} levels deep; simplify it", limit::kOperators));
}

Token Grammar::Take() { return std::exchange(token_, TakeToken(rest_, dialect_)); }

bool Grammar::IsAt(std::string_view text) const {
  if (token_.kind == Token::Kind::kWord) return EqualsIgnoringCase(token_.text, text);
  return token_.kind == Token::Kind::kSymbol && token_.text == text;
}

bool Grammar::TakeIf(std::string_view text) {
  if (!IsAt(text)) return false;
  Take();
  return true;
}

void Grammar::Expect(std::string_view text) {
  if (!TakeIf(text)) FailSyntax(Quote(text));
}

bool Grammar::IsAtCall() const {
  std::string_view rest = rest_;
  return token_.kind == Token::Kind::kWord && TakeToken(rest, dialect_).text == "(";
}

void Grammar::Check(Status status) {
  if (status || !ok()) return;
  status_ = std::move(status);
  rest_ = {};
  token_ = {};
}

void Grammar::FailSyntax(std::string_view expected) {
  if (!ok()) return;
  Check(Invalid("Syntax error; expected {}, and found {}", expected,
                token_.kind == Token::Kind::kEnd
                    ? std::string("the end")
                    : Quote({token_.text.data(), rest_.data() + rest_.size()})));
}

Status Grammar::Finish() {
  if (token_.kind != Token::Kind::kEnd) FailSyntax("the end");
  return std::move(status_);
}

Term Grammar::Operation(Term term) {
  if (!is_partiql() && ++operators_ > limit::kOperators) {
    Check(
        Invalid("The expression contains too many operators; the limit is {}", limit::kOperators));
  }
  if (ok()) Check(CheckOperands(term));
  return term;
}

Term Grammar::Parenthesized(Term inner) {
  Expect(")");
  if (std::exchange(inner.is_parenthesized, true) && !is_partiql()) {
    Check(Invalid("The expression has redundant parentheses; remove one pair"));
  }
  return inner;
}

DocumentPath Grammar::ParsePath() {
  const std::string_view name = ParseName();
  DocumentPath path;
  if (ok()) path.name = Checked(AttributeName::Of(name, blobs_));
  while (IsAt(".") || IsAt("[")) {
    PathStep& step = path.steps.emplace_back();
    const bool is_bracketed = Take().text == "[";
    if (!is_bracketed || token_.kind == Token::Kind::kString) {
      step.key = is_bracketed ? ParseConstant()->bytes() : ParseName();
      if (step.key.empty()) Check(Invalid("a map's key in a path is empty; give it a name"));
    } else {
      const std::int64_t index = ParseInt(token_.text).value_or(-1);
      if (index < 0 || index > INT32_MAX) FailSyntax("a list index from 0 to 2147483647");
      step.index = static_cast<std::uint32_t>(index);
      Take();
    }
    if (is_bracketed) Expect("]");
  }
  if (path.steps.size() >= limit::kLevels) {
    Check(Invalid("The document path has too many nesting levels: {}, and the limit is {}",
                  path.steps.size() + 1, limit::kLevels));
  }
  return path;
}

Term Grammar::ParseCondition() { return ParseJunction(Term::Kind::kOr); }

Term Grammar::ParseJunction(Term::Kind kind) {
  const bool is_or = kind == Term::Kind::kOr;
  const std::string_view keyword = is_or ? "OR" : "AND";
  const auto parse = [&] { return is_or ? ParseJunction(Term::Kind::kAnd) : ParseNegation(); };
  Term first = parse();
  if (!IsAt(keyword)) return first;
  Term junction = Term::Of(kind, std::move(first));
  while (TakeIf(keyword)) {
    junction.operands.push_back(parse());
    junction = Operation(std::move(junction));
  }
  return junction;
}

Term Grammar::ParseNegation() {
  if (!IsAt("NOT") && !IsAt("(")) return ParseTest();
  const Level level(*this);
  if (TakeIf("NOT")) return Operation(Term::Of(Term::Kind::kNot, ParseNegation()));
  return TakeIf("(") ? Parenthesized(ParseCondition()) : Term();
}

Term Grammar::ParseTest() {
  Term first = ParseOperand(Place::kCondition);
  return first.kind > Term::Kind::kMinus ? std::move(first) : ParseTestOf(std::move(first));
}

Term Grammar::ParseTestOf(Term subject) {
  for (const auto& [symbol, kind] : kComparisons) {
    if (!TakeIf(symbol)) continue;
    return Operation(Term::Of(kind, std::move(subject), ParseOperand(Place::kOperand)));
  }
  if (is_partiql() && TakeIf("IS")) return ParseIsTest(std::move(subject));
  const bool negates = is_partiql() && TakeIf("NOT");
  if (TakeIf("IN")) return Negated(negates, ParseInList(std::move(subject)));
  if (!TakeIf("BETWEEN")) FailSyntax("a comparison, BETWEEN or IN");
  Term between = Term::Of(Term::Kind::kBetween, std::move(subject), ParseOperand(Place::kOperand));
  Expect("AND");
  between.operands.push_back(ParseOperand(Place::kOperand));
  return Negated(negates, Operation(std::move(between)));
}

Term Grammar::ParseInList(Term subject) {
  Term test = Term::Of(Term::Kind::kIn, std::move(subject));
  const bool is_bracketed = is_partiql() && TakeIf("[");
  if (!is_bracketed) Expect("(");
  do {
    test.operands.push_back(ParseOperand(Place::kOperand));
  } while (TakeIf(","));
  Expect(is_bracketed ? "]" : ")");
  return Operation(std::move(test));
}

Term Grammar::ParseIsTest(Term subject) {
  const bool negates = TakeIf("NOT");
  if (TakeIf("MISSING")) {
    return Negated(!negates, Operation(Term::Of(Term::Kind::kExists, std::move(subject))));
  }
  if (!TakeIf("NULL")) FailSyntax("MISSING or NULL");
  return Negated(negates,
                 Term::Of(Term::Kind::kEqual, std::move(subject), Term::Of(Value::Null())));
}

Term Grammar::ParseOperand(Place place) {
  if (IsAtCall()) return ParseCall(place);
  if (const std::optional<Value> constant = ParseConstant()) return Term::Of(*constant);
  return Term::Of(ParsePath());
}

Term Grammar::ParseCall(Place place) {
  const Level level(*this);
  const std::string_view name = Take().text;
  const auto* const function = std::ranges::find_if(kFunctionNames, [&](const FunctionName& it) {
    return is_partiql() ? EqualsIgnoringCase(it.name, name) : it.name == name;
  });
  if (function == std::end(kFunctionNames)) {
    Check(Invalid("Invalid function name; function: {}", Quote(name)));
    return {};
  }
  const Term::Kind kind = function->kind;
  const bool is_for_updates = kind == Term::Kind::kIfNotExists || kind == Term::Kind::kListAppend;
  if (is_for_updates != (place == Place::kUpdate) ||
      (place == Place::kOperand && kind != Term::Kind::kSize)) {
    Check(Invalid("The function is not allowed to be used this way in an expression; function: {}",
                  name));
  }
  Term call{kind == Term::Kind::kNot ? Term::Kind::kExists : kind};
  Expect("(");
  do {
    call.operands.push_back(ParseOperand(is_for_updates ? Place::kUpdate : Place::kOperand));
  } while (TakeIf(","));
  Expect(")");
  if (call.operands.size() != function->operands) {
    Check(Invalid("Incorrect number of operands for operator or function: {} takes {}, and has {}",
                  name, function->operands, call.operands.size()));
  }
  return Negated(kind == Term::Kind::kNot, Operation(std::move(call)));
}

Term Grammar::ParseUpdateValue() {
  Term left = ParseUpdateTerm();
  if (!IsAt("+") && !IsAt("-")) return left;
  const Term::Kind kind = Take().text == "+" ? Term::Kind::kPlus : Term::Kind::kMinus;
  Term sum = Term::Of(kind, std::move(left), ParseUpdateTerm());
  if (std::ranges::any_of(sum.operands, IsArithmetic)) {
    Check(Invalid("Syntax error; a value has at most one + or -"));
  }
  return Operation(std::move(sum));
}

Term Grammar::ParseUpdateTerm() {
  if (!TakeIf("(")) return ParseOperand(Place::kUpdate);
  const Level level(*this);
  return Parenthesized(ParseUpdateValue());
}

}  // namespace sheaf::dynamodb
