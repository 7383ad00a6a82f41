#include "expr/dynamodb/expressions.h"

#include <algorithm>

#include "base/text.h"
#include "expr/dynamodb/grammar.h"

namespace sheaf::dynamodb {
namespace {

std::string_view MemberOfSign(char sign) {
  return sign == '#' ? "ExpressionAttributeNames" : "ExpressionAttributeValues";
}

class ExpressionParser final : public Grammar {
 public:
  explicit ExpressionParser(const ExpressionText& source)
      : Grammar(source.text, Dialect::kExpression, source.blobs), source_(source) {
    if (source.text.size() > limit::kExpressionBytes) {
      Check(Invalid("Expression size has exceeded the maximum allowed size: {} bytes, of {}",
                    source.text.size(), limit::kExpressionBytes));
    }
    if (token().kind == Token::Kind::kEnd) Check(Invalid("The expression can not be empty"));
  }

  Update ParseUpdate() {
    // In the order of UpdateAction::Kind.
    constexpr std::string_view kClauses[] = {"SET", "REMOVE", "ADD", "DELETE"};
    Update update;
    for (unsigned seen = 0; token().kind != Token::Kind::kEnd;) {
      const auto* const clause =
          std::ranges::find_if(kClauses, [this](std::string_view word) { return IsAt(word); });
      const auto number = static_cast<unsigned>(clause - kClauses);
      if (clause == std::end(kClauses)) {
        FailSyntax("SET, REMOVE, ADD or DELETE");
      } else if ((std::exchange(seen, seen | 1U << number) >> number & 1) != 0) {
        Check(Invalid("The \"{}\" section can only be used once in an update expression", *clause));
      }
      Take();
      do {
        update.push_back(ParseAction(static_cast<UpdateAction::Kind>(number)));
      } while (TakeIf(","));
    }
    if (ok()) Check(SortUpdate(update));
    return update;
  }

  Projection ParseProjection() {
    Projection paths;
    do {
      paths.push_back(ParsePath());
    } while (TakeIf(","));
    if (ok()) Check(SortProjection(paths));
    return paths;
  }

  template <typename T>
  Result<T> FinishWith(T parsed) {
    Status finished = Finish();
    if (finished) return parsed;
    return Within(fmt::format("Invalid {}", source_.member), std::move(finished.error()));
  }

 private:
  UpdateAction ParseAction(UpdateAction::Kind kind) {
    UpdateAction action{kind, ParsePath()};
    if (kind == UpdateAction::Kind::kSet) {
      Expect("=");
      action.value = ParseUpdateValue();
    } else if (kind != UpdateAction::Kind::kRemove) {
      const std::optional<Value> constant = ParseConstant();
      if (!constant) FailSyntax("a :value");
      action.value = Term::Of(constant.value_or(Value()));
    }
    return action;
  }

  std::string_view ParseName() override {
    if (token().kind == Token::Kind::kNamePlaceholder) return Substitute("name").bytes();
    if (token().kind != Token::Kind::kWord) {
      FailSyntax("an attribute's name or a placeholder");
    } else if (IsReservedWord(token().text)) {
      // Programs read the word from the end of this text.
      Check(Invalid("Attribute name is a reserved keyword; reserved keyword: {}", token().text));
    }
    return Take().text;
  }

  std::optional<Value> ParseConstant() override {
    if (token().kind != Token::Kind::kValuePlaceholder) return std::nullopt;
    return Substitute("value");
  }

  Value Substitute(std::string_view what) {
    const std::string_view placeholder = Take().text;
    if (const Value* const value = source_.placeholders.Use(placeholder)) return *value;
    Check(Invalid(
        "An expression attribute {0} used in the expression is not defined; attribute {0}: {1}",
        what, placeholder));
    return Value::String("");
  }

  const ExpressionText& source_;
};

}  // namespace

Status Placeholders::Add(char sign, std::string_view placeholder, const Value& value) {
  std::string_view rest = placeholder;
  const Token token = TakeToken(rest, Dialect::kExpression);
  if (token.text != placeholder || !placeholder.starts_with(sign) ||
      token.kind == Token::Kind::kSymbol || placeholder.size() > limit::kPlaceholderBytes) {
    return Invalid("{} contains invalid key: {}; write {} and up to {} letters, digits and '_'",
                   MemberOfSign(sign), Quote(placeholder), sign, limit::kPlaceholderBytes - 1);
  }
  size_ += placeholder.size() + SizeOf(value);
  if (size_ > limit::kSubstitutionSize) {
    return Invalid("the expressions' names and values have over {} bytes; send fewer",
                   limit::kSubstitutionSize);
  }
  if (entries_.empty()) entries_.reserve(8);
  entries_.push_back({placeholder, value});
  is_sorted_ = false;
  return {};
}

const Value* Placeholders::Use(std::string_view placeholder) {
  if (!std::exchange(is_sorted_, true)) std::ranges::sort(entries_, {}, &Entry::placeholder);
  const auto found = std::ranges::lower_bound(entries_, placeholder, {}, &Entry::placeholder);
  if (found == entries_.end() || found->placeholder != placeholder) return nullptr;
  found->is_used = true;
  return &found->value;
}

Status Placeholders::CheckAllUsed() const {
  const auto unused = std::ranges::find(entries_, false, &Entry::is_used);
  if (unused == entries_.end()) return {};
  return Invalid("Value provided in {} unused in expressions: keys: {{{}}}",
                 MemberOfSign(unused->placeholder.front()), unused->placeholder);
}

Result<Term> ParseConditionExpression(const ExpressionText& source) {
  ExpressionParser parser(source);
  return parser.FinishWith(parser.ParseCondition());
}

Result<Update> ParseUpdateExpression(const ExpressionText& source) {
  ExpressionParser parser(source);
  return parser.FinishWith(parser.ParseUpdate());
}

Result<Projection> ParseProjectionExpression(const ExpressionText& source) {
  ExpressionParser parser(source);
  return parser.FinishWith(parser.ParseProjection());
}

}  // namespace sheaf::dynamodb
