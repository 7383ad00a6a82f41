#include "expr/dynamodb/partiql.h"

#include <algorithm>

#include "base/text.h"
#include "expr/dynamodb/grammar.h"
#include "model/document.h"

namespace sheaf::dynamodb {
namespace {

// As names they need quotes.
constexpr std::string_view kPartiqlKeywords[] = {
    "AND",    "AS",        "BETWEEN", "BY",      "DELETE", "FALSE",  "FROM",  "IN",
    "INSERT", "INTO",      "IS",      "MISSING", "NOT",    "NULL",   "OR",    "ORDER",
    "REMOVE", "RETURNING", "SELECT",  "SET",     "TRUE",   "UPDATE", "VALUE", "WHERE"};

class StatementParser final : public Grammar {
 public:
  StatementParser(std::string_view text, std::span<const Value> parameters, BlobStore& blobs)
      : Grammar(text, Dialect::kPartiql, blobs), parameters_(parameters) {}

  Result<Statement> Parse() && {
    if (TakeIf("EXISTS")) {
      statement_.kind = Statement::Kind::kExists;
      Expect("(");
      Expect("SELECT");
      ParseSelect();
      Expect(")");
    } else if (TakeIf("SELECT")) {
      ParseSelect();
    } else if (TakeIf("INSERT")) {
      ParseInsert();
    } else if (TakeIf("UPDATE")) {
      ParseUpdate();
    } else if (TakeIf("DELETE")) {
      ParseDelete();
    } else {
      FailSyntax("SELECT, INSERT, UPDATE or DELETE");
    }
    TakeIf(";");
    if (Status finished = Finish(); !finished) {
      return Within("Statement wasn't well formed, can't be processed",
                    std::move(finished.error()));
    }
    if (used_parameters_ == parameters_.size()) return std::move(statement_);
    return Invalid("Number of parameters in request and statement don't match: {} for {} of '?'",
                   parameters_.size(), used_parameters_);
  }

 private:
  void ParseSelect() {
    if (!TakeIf("*")) {
      do {
        statement_.columns.push_back(ParsePath());
      } while (TakeIf(","));
    }
    Expect("FROM");
    statement_.table = ParseName();
    if (TakeIf(".")) {
      statement_.index = ParseName();
      if (statement_.index.empty()) Check(Invalid("the index's name is empty"));
    }
    if (TakeIf("WHERE")) statement_.where = ParseCondition();
    if (!TakeIf("ORDER")) return;
    Expect("BY");
    do {
      const DocumentPath column = ParsePath();
      if (!column.steps.empty()) Check(Invalid("ORDER BY takes only key attributes"));
      statement_.order.push_back({column.name, !TakeIf("ASC") && TakeIf("DESC")});
    } while (TakeIf(","));
  }

  void ParseInsert() {
    statement_.kind = Statement::Kind::kInsert;
    Expect("INTO");
    statement_.table = ParseName();
    Expect("VALUE");
    // The item is no level of its own.
    statement_.item = TakeIf("{") ? ParseMap() : RequireConstant();
    if (statement_.item.type() != Value::Type::kMap) Check(Invalid("INSERT takes a {{'map': 1}}"));
  }

  void ParseUpdate() {
    statement_.kind = Statement::Kind::kUpdate;
    statement_.table = ParseName();
    if (!IsAt("SET") && !IsAt("REMOVE")) FailSyntax("SET or REMOVE");
    while (IsAt("SET") || IsAt("REMOVE")) {
      const bool sets = IsAt("SET");
      Take();
      do {
        statement_.update.push_back(sets ? ParseAssignment()
                                         : UpdateAction{UpdateAction::Kind::kRemove, ParsePath()});
      } while (TakeIf(","));
    }
    if (ok()) Check(SortUpdate(statement_.update));
    ParseWhereAndReturning();
  }

  UpdateAction ParseAssignment() {
    UpdateAction action{UpdateAction::Kind::kSet, ParsePath()};
    Expect("=");
    if (!IsAtCall() || (!IsAt("set_add") && !IsAt("set_delete"))) {
      action.value = ParseUpdateValue();
      return action;
    }
    action.kind = IsAt("set_add") ? UpdateAction::Kind::kAdd : UpdateAction::Kind::kDelete;
    const std::string_view name = Take().text;
    Expect("(");
    if (ParsePath() != action.target) {
      Check(Invalid("the first argument of {} must be the path that is set", name));
    }
    Expect(",");
    action.value = Term::Of(RequireConstant());
    if (!action.value.value.is_set())
      Check(Invalid("the second argument of {} is a <<set>>", name));
    Expect(")");
    return action;
  }

  void ParseDelete() {
    statement_.kind = Statement::Kind::kDelete;
    Expect("FROM");
    statement_.table = ParseName();
    ParseWhereAndReturning();
    if (statement_.returning > ReturnValues::kAllOld) {
      Check(Invalid("DELETE takes only RETURNING ALL OLD *"));
    }
  }

  void ParseWhereAndReturning() {
    using enum ReturnValues;
    Expect("WHERE");
    statement_.where = ParseCondition();
    if (!TakeIf("RETURNING")) return;
    const bool is_all = TakeIf("ALL");
    if (!is_all && !TakeIf("MODIFIED")) FailSyntax("ALL or MODIFIED");
    const bool is_old = TakeIf("OLD");
    if (!is_old && !TakeIf("NEW")) FailSyntax("OLD or NEW");
    Expect("*");
    statement_.returning =
        is_all ? (is_old ? kAllOld : kAllNew) : (is_old ? kUpdatedOld : kUpdatedNew);
  }

  std::string_view ParseName() override {
    if (token().kind == Token::Kind::kQuotedName) return Unquoted(Take().text);
    const auto is_at = [this](std::string_view word) { return IsAt(word); };
    if (token().kind != Token::Kind::kWord || std::ranges::any_of(kPartiqlKeywords, is_at)) {
      FailSyntax("a name, in double quotes if it is a keyword");
    }
    return Take().text;
  }

  std::string_view Unquoted(std::string_view quoted) {
    const char quote = quoted.front();
    std::string_view text = quoted.substr(1, quoted.size() - 2);
    if (text.find(quote) == std::string_view::npos) return text;
    std::string& plain = blobs().emplace_front();
    for (; !text.empty(); text.remove_prefix(text.front() == quote ? 2 : 1)) plain += text.front();
    return plain;
  }

  std::optional<Value> ParseConstant() override {
    if (token().kind == Token::Kind::kString) return Value::String(Unquoted(Take().text));
    if (token().kind == Token::Kind::kNumber || IsAt("-") || IsAt("+")) return ParseSignedNumber();
    if (TakeIf("?")) {
      // The count is checked at the end.
      if (used_parameters_++ < parameters_.size()) return parameters_[used_parameters_ - 1];
      Check(Invalid("Number of parameters in request and statement don't match: a '?' has none"));
      return Value();
    }
    if (IsAt("TRUE") || IsAt("FALSE")) return Value::Bool(EqualsIgnoringCase(Take().text, "TRUE"));
    if (TakeIf("NULL")) return Value::Null();
    if (!IsAt("[") && !IsAt("{") && !IsAt("<<")) return std::nullopt;
    const Level level(*this);
    const Value document = TakeIf("[") ? ParseList() : TakeIf("{") ? ParseMap() : ParseSet();
    Check(CheckLevels(document, 0));
    return document;
  }

  Value RequireConstant() {
    const std::optional<Value> constant = ParseConstant();
    if (!constant) FailSyntax("a value");
    return constant.value_or(Value());
  }

  Value ParseSignedNumber() {
    std::string text(token().kind == Token::Kind::kSymbol ? Take().text : "");
    if (token().kind != Token::Kind::kNumber) FailSyntax("a number");
    return Checked(ParseNumberText(text.append(Take().text)));
  }

  Value ParseList() {
    DocumentBuilder list(Value::Type::kList);
    if (!IsAt("]")) {
      do {
        list.Add(RequireConstant());
      } while (TakeIf(","));
    }
    Expect("]");
    return Checked(list.Finish(blobs().emplace_front()));
  }

  Value ParseMap() {
    DocumentBuilder map(Value::Type::kMap);
    std::size_t count = 0;
    if (!IsAt("}")) {
      do {
        const Value key = RequireConstant();
        if (key.type() != Value::Type::kString || key.bytes().empty()) {
          Check(Invalid("a map's key is a 'string' that is not empty"));
          return {};
        }
        Expect(":");
        map.Add(key.bytes(), RequireConstant());
        ++count;
      } while (TakeIf(","));
    }
    Expect("}");
    return FinishDistinct(map, count);
  }

  Value ParseSet() {
    Expect("<<");
    const Value first = RequireConstant();
    const std::optional<Value::Type> type = SetTypeFor(first);
    if (!type) Check(Invalid("a set holds strings, numbers or binaries"));
    DocumentBuilder set(type.value_or(Value::Type::kNumberSet));
    set.Add(first);
    std::size_t count = 1;
    for (; TakeIf(","); ++count) set.Add(RequireConstant());
    Expect(">>");
    return FinishDistinct(set, count);
  }

  Value FinishDistinct(DocumentBuilder& builder, std::size_t count) {
    const Value document = Checked(builder.Finish(blobs().emplace_front()));
    if (ok() && EntryTable(document).size() != count) {
      Check(Invalid("a set or a map contains duplicates; give each once"));
    }
    return document;
  }

  const std::span<const Value> parameters_;
  std::size_t used_parameters_ = 0;
  Statement statement_;
};

}  // namespace

Result<Statement> ParseStatement(std::string_view text, std::span<const Value> parameters,
                                 BlobStore& blobs) {
  return StatementParser(text, parameters, blobs).Parse();
}

}  // namespace sheaf::dynamodb
