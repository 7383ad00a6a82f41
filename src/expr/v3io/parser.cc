#include "expr/v3io/parser.h"

#include <algorithm>

#include "base/clock.h"
#include "base/limits.h"
#include "base/text.h"
#include "expr/core/builder.h"
#include "expr/v3io/lexer.h"

namespace sheaf::expr {
namespace {

using Kind = Token::Kind;
using List = Builder::List;

// How tightly an operator of a chain binds; 0 for any other.
int PrecedenceOf(Op op) {
  switch (op) {
    case Op::kBitOr: return 1;
    case Op::kBitXor: return 2;
    case Op::kBitAnd: return 3;
    case Op::kShiftLeft:
    case Op::kShiftRight: return 4;
    case Op::kAdd:
    case Op::kSubtract: return 5;
    case Op::kMultiply:
    case Op::kDivide: return 6;
    default: return 0;
  }
}

// `digits` is a token, which has no sign.
std::optional<std::int64_t> SignedInt(std::string_view digits, bool negative) {
  std::uint64_t magnitude = 0;
  for (const char digit : digits) {
    if (magnitude > INT64_MAX / 10) return std::nullopt;
    magnitude = magnitude * 10 + (digit - '0');
  }
  if (magnitude > std::uint64_t{INT64_MAX} + negative) return std::nullopt;
  return static_cast<std::int64_t>(negative ? -magnitude : magnitude);
}

// Unlike a TS value's, a literal's nanoseconds may be negative.
std::optional<Timestamp> SignedTimestamp(std::string_view text, bool negative) {
  const auto seconds = SignedInt(TakeUntil(text, ':'), negative);
  const auto nanos = ParseInt(text);
  if (!seconds || !nanos || *nanos <= -kNanosPerSecond || *nanos >= kNanosPerSecond) return {};
  if (*nanos >= 0) return Timestamp{*seconds, static_cast<std::int32_t>(*nanos)};
  if (*seconds == INT64_MIN) return std::nullopt;
  return Timestamp{*seconds - 1, static_cast<std::int32_t>(*nanos + kNanosPerSecond)};
}

// Recursive descent. The first error ends the input, so every rule then returns promptly, with
// nodes that nobody evaluates.
class Parser {
 public:
  Parser(Grammar grammar, Program& program, std::string_view text, Bindings bindings, Effort effort)
      : grammar_(grammar),
        effort_(effort),
        program_(program),
        tree_(program.own_tree),
        build_(tree_, text, bindings),
        lexer_(text) {}

  Status Run() {
    Advance();
    if (grammar_ == Grammar::kCondition) {
      WholeCondition();
    } else {
      WholeUpdate();
    }
    build_.SortSets();
    return std::move(status_);
  }

 private:
  void WholeCondition() {
    if (token_.kind == Kind::kEnd) return;
    const NodeId root = Expression();
    Expect(Kind::kEnd, "an operator or the end of the condition");
    if (status_) AddTerms(root);
  }

  void AddTerms(NodeId node) {
    if (tree_[node].op != Op::kAnd) return program_.terms.push_back(node);
    for (NodeId term = tree_[node].payload; term != kNoNode; term = tree_[term].next) {
      AddTerms(term);
    }
  }

  void WholeUpdate() {
    while (token_.kind != Kind::kEnd) {
      if (Accept(Kind::kSemicolon)) continue;
      program_.statements.push_back(OneStatement());
      if (token_.kind != Kind::kEnd) Expect(Kind::kSemicolon, "';' or the end of the update");
    }
    std::ranges::sort(program_.targets, {}, [&](auto id) { return tree_.symbols[id].name; });
  }

  Statement OneStatement() {
    if (Accept(Kind::kRemove)) return {Removed()};
    const bool has_set = Accept(Kind::kSet);
    const Token name = Name();
    if (!has_set && name.kind == Kind::kWord && token_.kind == Kind::kOpen &&
        EqualsIgnoringCase(name.text, "delete")) {
      Advance();
      const NodeId target = Removed();
      Expect(Kind::kClose, "')'");
      return {target};
    }
    const NodeId attribute = Target(name);
    const NodeId target = Path(attribute);
    Expect(Kind::kAssign, "'='");
    const std::size_t first_node = tree_.nodes.size();
    const NodeId value = Expression();
    const auto reads =
        std::count_if(tree_.nodes.begin() + first_node, tree_.nodes.end(), [&](const Node& node) {
          return node.op == Op::kAttribute && node.payload == tree_[attribute].payload;
        });
    return {target, value, target == attribute && reads == 1};
  }

  NodeId Removed() {
    const NodeId target = Path(Target(Name()));
    if (tree_[target].op != Op::kSlice) return target;
    return Refuse(tree_[target].position,
                  "a slice cannot be removed; remove its elements one by one");
  }

  NodeId Target(const Token& name) {
    const NodeId node = build_.Attribute(name.text, name.position);
    if (!std::exchange(tree_.symbols[tree_[node].payload].is_target, true)) {
      Check(name.position, CheckWritableAttribute(name.text));
      program_.targets.push_back(tree_[node].payload);
    }
    return node;
  }

  Token Name() {
    const Token name = token_;
    if (!Accept(Kind::kWord)) {
      Expect(Kind::kQuotedName, "an attribute name (in backticks if it is a keyword)");
    }
    return name;
  }

  NodeId Expression() { return Series<Op::kOr, &Parser::Conjunction>(); }
  NodeId Conjunction() { return Series<Op::kAnd, &Parser::Negation>(); }

  template <Op kOp, NodeId (Parser::*kOperand)()>
  NodeId Series() {
    const NodeId first = (this->*kOperand)();
    if (token_.op != kOp) return first;
    List operands{first, first};
    while (token_.op == kOp) {
      Advance();
      build_.Append(operands, (this->*kOperand)());
    }
    return build_.Add(kOp, tree_[first].position, first);
  }

  NodeId Negation() {
    if (token_.op != Op::kNot) return Comparison();
    const std::uint32_t position = Take().position;
    return build_.Add(Op::kNot, position, Nested(&Parser::Negation));
  }

  NodeId Comparison() {
    const NodeId left = Chain(1);
    if (token_.kind == Kind::kAssign) return Refuse(token_.position, "write '==' to compare");
    if (token_.op == Op::kIn) return In(left);
    if (!IsComparison(token_.op)) return left;
    const Token comparison = Take();
    const NodeId right = Chain(1);
    if (IsComparison(token_.op)) return Refuse(token_.position, "join comparisons with AND");
    return build_.Comparison(comparison.op, comparison.position, left, right);
  }

  NodeId In(NodeId subject) {
    const std::uint32_t position = Take().position;
    Expect(Kind::kOpen, "'(' after IN");
    List children{subject, subject};
    do {
      build_.AppendMember(children, Nested(&Parser::Expression));
    } while (Accept(Kind::kComma));
    Expect(Kind::kClose, "',' or ')'");
    return build_.Add(Op::kIn, position, subject);
  }

  // Each operand takes the tighter operators to its right, so a chain runs from left to right.
  NodeId Chain(int loosest) {
    const NodeId first = Unary();
    if (PrecedenceOf(token_.op) < loosest) return first;
    List operands{first, first};
    while (PrecedenceOf(token_.op) >= loosest) {
      const Token join = Take();
      const NodeId operand = Chain(PrecedenceOf(join.op) + 1);
      tree_.nodes[operand].join = join.op;
      tree_.nodes[operand].join_position = join.position;
      build_.Append(operands, operand);
    }
    return build_.Add(Op::kChain, tree_[first].position, first);
  }

  NodeId Unary() {
    const Op op = token_.op == Op::kSubtract ? Op::kNegate
                  : token_.op == Op::kAdd    ? Op::kPlus
                                             : token_.op;
    if (op != Op::kNegate && op != Op::kPlus && op != Op::kComplement) return Primary();
    const std::uint32_t position = Take().position;
    if (op == Op::kNegate) {
      if (token_.kind == Kind::kInt) return Int(position, /*negative=*/true);
      if (token_.kind == Kind::kTimestamp && token_.position == position + 1) {
        return Time(position, /*negative=*/true);
      }
    }
    return build_.Unary(op, position, Nested(&Parser::Unary));
  }

  NodeId Primary() {
    const std::uint32_t position = token_.position;
    switch (token_.kind) {
      case Kind::kInt: return Int(position, /*negative=*/false);
      case Kind::kTimestamp: return Time(position, /*negative=*/false);
      case Kind::kDouble: return Double();
      case Kind::kPlaceholder: return Placeholder();
      case Kind::kString: return build_.Constant(Value::String(Take().text), position);
      case Kind::kTrue:
      case Kind::kFalse: return build_.Constant(Value::Bool(Take().kind == Kind::kTrue), position);
      case Kind::kWord:
      case Kind::kQuotedName: {
        const Token name = Take();
        if (name.kind == Kind::kWord && token_.kind == Kind::kOpen) return Call(name);
        return Path(build_.Attribute(name.text, position));
      }
      case Kind::kOpen: {
        Advance();
        const NodeId inner = Nested(&Parser::Expression);
        Expect(Kind::kClose, "an operator or ')'");
        return inner;
      }
      default: return Expected("a value or an attribute name (in backticks if it is a keyword)");
    }
  }

  NodeId Int(std::uint32_t position, bool negative) {
    const std::string_view digits = Take().text;
    if (const auto value = SignedInt(digits, negative)) {
      return build_.Constant(Value::Int(*value), position);
    }
    // An update would store a type that its author may not have meant.
    if (grammar_ == Grammar::kUpdate) {
      return Refuse(
          position,
          "an int has 64 bits; add '.0' to make this a double, or put it in decimal('...')");
    }
    const Result<Decimal> decimal = Decimal::Parse(digits);
    if (!decimal) return Refuse(position, decimal.error().detail);
    return build_.Constant(Value::Dec(negative ? decimal->Negated() : *decimal), position);
  }

  NodeId Time(std::uint32_t position, bool negative) {
    const auto time = SignedTimestamp(Take().text, negative);
    if (!time) {
      return Refuse(position, "a timestamp has 64 bits of seconds and up to 999999999 nanoseconds");
    }
    return build_.Constant(Value::Time(*time), position);
  }

  NodeId Double() {
    const Token token = Take();
    const Result<Value> value = ParseNumber(token.text);
    return value ? build_.Real(token.text, value->as_double(), token.position)
                 : Refuse(token.position, value.error().detail);
  }

  NodeId Placeholder() {
    const Token token = Take();
    const Result<NodeId> node = build_.Placeholder(token.text, token.position);
    return node ? *node : Refuse(token.position, node.error().detail);
  }

  NodeId Path(NodeId attribute) {
    List children{attribute, attribute};
    bool is_slice = false;
    for (std::size_t steps = 0;
         !is_slice && (token_.kind == Kind::kMember || token_.kind == Kind::kOpenBracket);
         ++steps) {
      // The deepest list or map may hold an array.
      if (steps > limits::kDocumentLevels) return TooLong();
      const Token step = Take();
      if (step.kind == Kind::kMember) {
        build_.Append(children, build_.Constant(Value::String(step.text), step.position));
        continue;
      }
      build_.Append(children, Nested(&Parser::Expression));
      is_slice = Accept(Kind::kDots);
      if (is_slice) build_.Append(children, Nested(&Parser::Expression));
      Expect(Kind::kCloseBracket, "']'");
    }
    if (children.last == attribute) return attribute;
    return build_.Add(is_slice ? Op::kSlice : Op::kPath, tree_[attribute].position, attribute);
  }

  NodeId Call(const Token& name) {
    const Function* const function = std::ranges::find_if(kFunctions, [&](const Function& known) {
      return known.name.size() == name.text.size() && EqualsIgnoringCase(known.name, name.text);
    });
    if (function == std::end(kFunctions)) return UnknownFunction(name);
    const Op op = function->op;
    Advance();

    const bool starts_with_name = token_.kind == Kind::kWord || token_.kind == Kind::kQuotedName;
    const std::uint32_t first_position = token_.position;
    List arguments;
    std::size_t count = 0;
    if (token_.kind != Kind::kClose) {
      do {
        build_.Append(arguments, Nested(&Parser::Expression));
        ++count;
      } while (Accept(Kind::kComma));
    }
    Expect(Kind::kClose, "',' or ')'");
    if (count < function->min_arguments || count > function->max_arguments) {
      return WrongCount(name, *function, count);
    }

    if (op == Op::kNull) return build_.Constant(Value::Null(), name.position);
    if (op == Op::kDecimal) {
      const Result<NodeId> node = build_.ConvertToDecimal(arguments.first, name.position);
      return node ? *node : Refuse(first_position, node.error().detail);
    }
    if (op == Op::kBlob) {
      Check(first_position, build_.DecodeBlob(arguments.first));
      return arguments.first;
    }
    if (op == Op::kRegexpInstr) {
      if (effort_ == Effort::kBrief) return Stop(Fail(Code::kWouldBlock));
      Check(tree_[arguments.last].position, build_.CompilePattern(arguments.last));
    } else if ((op == Op::kExists || op == Op::kIfNotExists) &&
               (!starts_with_name || (tree_[arguments.first].op != Op::kAttribute &&
                                      tree_[arguments.first].op != Op::kPath))) {
      return Refuse(first_position, "expected an attribute name alone or a path, without quotes");
    }
    return build_.Add(op, name.position, arguments.first);
  }

  NodeId Nested(NodeId (Parser::*rule)()) {
    if (depth_ == limits::kExpressionNesting) return TooDeep();
    ++depth_;
    const NodeId node = (this->*rule)();
    --depth_;
    return node;
  }

  void Advance() {
    token_ = lexer_.Next();
    if (token_.kind == Kind::kMistake) Refuse(token_.position, token_.text);
  }

  Token Take() {
    const Token taken = token_;
    Advance();
    return taken;
  }

  bool Accept(Kind kind) {
    if (token_.kind != kind) return false;
    Advance();
    return true;
  }

  void Expect(Kind kind, std::string_view description) {
    if (!Accept(kind)) Expected(description);
  }

  void Check(std::uint32_t position, const Status& status) {
    if (!status) Refuse(position, status.error().detail);
  }

  [[gnu::cold]] NodeId Expected(std::string_view description) {
    return Refuse(token_.position, fmt::format("expected {}", description));
  }

  [[gnu::cold]] NodeId TooDeep() {
    return Refuse(token_.position, fmt::format("the expression is nested more than {} levels deep",
                                               limits::kExpressionNesting));
  }

  [[gnu::cold]] NodeId TooLong() {
    return Refuse(
        token_.position,
        fmt::format("the path is too long, as lists and maps are nested at most {} levels deep",
                    limits::kDocumentLevels));
  }

  [[gnu::cold]] NodeId UnknownFunction(const Token& name) {
    std::string message = Quote(name.text) + " is not a function; use one of";
    for (const Function& function : kFunctions) message.append(" ").append(function.name);
    return Refuse(name.position, message);
  }

  [[gnu::cold]] NodeId WrongCount(const Token& name, const Function& function, std::size_t count) {
    std::string wanted = std::to_string(function.min_arguments);
    if (function.max_arguments != function.min_arguments) {
      wanted += " or " + std::to_string(function.max_arguments);
    }
    return Refuse(name.position, fmt::format("{} takes {} argument{}, not {}", function.name,
                                             wanted, function.max_arguments > 1 ? "s" : "", count));
  }

  [[gnu::cold]] NodeId Refuse(std::uint32_t position, std::string_view what) {
    return Stop(FailAt(tree_.text, position, what));
  }

  // The first failure is the one reported.
  [[gnu::cold]] NodeId Stop(Failure failure) {
    if (status_) status_ = std::move(failure);
    lexer_.Stop();
    token_ = lexer_.Next();
    return kNoNode;
  }

  const Grammar grammar_;
  const Effort effort_;
  Program& program_;
  Tree& tree_;
  Builder build_;
  Lexer lexer_;
  Token token_;
  std::size_t depth_ = 0;
  Status status_;
};

}  // namespace

Status Parse(Grammar grammar, std::string_view text, Bindings bindings, Effort effort,
             std::unique_ptr<Program>& program) {
  Recycle(program);
  if (text.empty()) return {};
  if (text.size() > limits::kJsonBodyBytes) {
    return Invalid("the expression has {} bytes and the limit is {}", text.size(),
                   limits::kJsonBodyBytes);
  }
  if (!program) program = std::make_unique<Program>();
  Status status = Parser(grammar, *program, text, bindings, effort).Run();
  if (!status) Recycle(program);
  return status;
}

}  // namespace sheaf::expr
