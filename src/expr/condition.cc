#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cmath>

#include "expr/core/compare.h"
#include "expr/core/evaluator.h"
#include "expr/expression.h"
#include "expr/v3io/parser.h"

namespace sheaf::expr {
namespace {

using Test = Constraint::Test;

Result<bool> EvaluatesToTrue(const Tree& tree, std::span<const NodeId> terms,
                             const Source& source) {
  Workspace workspace(Workspace::Faults::kSilent);
  Evaluator evaluator(tree, source, workspace);
  const bool holds =
      std::ranges::all_of(terms, [&](NodeId term) { return evaluator.IsTrue(tree[term]); });
  if (!workspace.exhausted()) return holds;
  return Fail(Code::kTooLarge,
              "on one item, the condition would read or write more than {} bytes, or hold more "
              "than {} at once; simplify it",
              limits::kExpressionWorkBytes, limits::kExpressionLiveBytes);
}

// Most rows of most scans are decided by simple terms, which need no evaluator.
Result<bool> AllTermsHold(const Program& program, const Source& source) {
  const Tree& tree = *program.tree;
  for (std::span terms(program.terms); !terms.empty(); terms = terms.subspan(1)) {
    const Node& term = tree[terms.front()];
    if (!term.is_simple) return EvaluatesToTrue(tree, terms, source);
    const Node& attribute = tree[term.payload];
    const std::optional<Value> value = source.Find(tree.symbols[attribute.payload]);
    if (!value || !Compare(term.op, *value, tree.ConstantOf(tree[attribute.next]))) return false;
  }
  return true;
}

// An evaluation cannot be interrupted, so its cost is estimated from the tree's size beforehand.
// Only init_array can do much work in few nodes.
bool MayRunLong(const Tree& tree) {
  constexpr std::size_t kBriefNodes = 128;
  return tree.nodes.size() > kBriefNodes ||
         std::ranges::find(tree.nodes, Op::kInitArray, &Node::op) != tree.nodes.end();
}

// Whether `accept` takes the symbol of every attribute in `node`.
bool AllSymbols(const Tree& tree, const Node& node, absl::FunctionRef<bool(std::uint32_t)> accept) {
  if (IsLeaf(node.op)) return node.op != Op::kAttribute || accept(node.payload);
  for (NodeId child = node.payload; child != kNoNode; child = tree[child].next) {
    if (!AllSymbols(tree, tree[child], accept)) return false;
  }
  return true;
}

// Whether `node` is true only if one attribute equals one of some constants, which it then adds.
// `subject` is that attribute's node, or null until it is known.
bool GatherOneOf(const Tree& tree, const Node& node, const Node*& subject,
                 std::vector<Value>& values) {
  if (node.op == Op::kOr) {
    for (NodeId child = node.payload; child != kNoNode; child = tree[child].next) {
      if (!GatherOneOf(tree, tree[child], subject, values)) return false;
    }
    return true;
  }
  if (node.op != Op::kEqual && node.op != Op::kIn) return false;
  const Node& left = tree[node.payload];
  if (left.op != Op::kAttribute || (subject != nullptr && subject->payload != left.payload)) {
    return false;
  }
  subject = &left;
  for (NodeId id = left.next; id != kNoNode; id = tree[id].next) {
    if (tree[id].op == Op::kSet) {
      const std::span<const Value> members = tree.MembersOf(tree[id]);
      values.insert(values.end(), members.begin(), members.end());
      if (tree.exact_members.empty()) continue;
      for (const Value& exact : tree.MembersOf(tree[id], /*is_exact=*/true)) {
        if (exact.type() == Type::kDecimal) values.push_back(exact);
      }
    } else if (IsLiteral(tree[id].op)) {
      values.push_back(tree.ConstantOf(tree[id]));
      if (tree[id].op == Op::kLongNumber) values.push_back(tree.ExactOf(tree[id]));
    } else {
      return false;
    }
  }
  return true;
}

std::optional<Test> BoundOf(Op op) {
  switch (op) {
    case Op::kLess: return Test::kLess;
    case Op::kLessOrEqual: return Test::kLessOrEqual;
    case Op::kGreater: return Test::kGreater;
    case Op::kGreaterOrEqual: return Test::kGreaterOrEqual;
    case Op::kStarts: return Test::kStartsWith;
    default: return std::nullopt;
  }
}

std::optional<Constraint> ConstraintOf(const Tree& tree, const Node& term) {
  if (const std::optional<Test> test = BoundOf(term.op)) {
    const Node& left = tree[term.payload];
    const Node& right = tree[left.next];
    if (left.op != Op::kAttribute || !IsLiteral(right.op)) return std::nullopt;
    Value bound = tree.ConstantOf(right);
    if (right.op == Op::kLongNumber) {
      // The next double lies beyond both of the values that the literal can count as.
      const bool is_upper = test == Test::kLess || test == Test::kLessOrEqual;
      bound = Value::Double(std::nextafter(bound.as_double(), is_upper ? HUGE_VAL : -HUGE_VAL));
    }
    if (test == Test::kStartsWith && bound.type() != Type::kString) return std::nullopt;
    return Constraint{tree.symbols[left.payload].name, *test, {bound}};
  }
  const Node* subject = nullptr;
  std::vector<Value> values;
  if (!GatherOneOf(tree, term, subject, values)) return std::nullopt;
  return Constraint{tree.symbols[subject->payload].name, Test::kOneOf, std::move(values)};
}

void GatherComparisons(const Tree& tree, const Node& node, std::vector<Constraint>& found) {
  if (IsLeaf(node.op)) return;
  // The operands of an OR are gathered one by one.
  if (auto constraint = node.op != Op::kOr ? ConstraintOf(tree, node) : std::nullopt) {
    found.push_back(*std::move(constraint));
    return;
  }
  for (NodeId child = node.payload; child != kNoNode; child = tree[child].next) {
    GatherComparisons(tree, tree[child], found);
  }
}

}  // namespace

Condition::Condition() = default;
Condition::Condition(Condition&&) noexcept = default;
Condition& Condition::operator=(Condition&&) noexcept = default;
Condition::~Condition() = default;

Status Condition::Parse(std::string_view text, Bindings bindings, Effort effort) {
  SHEAF_TRY(expr::Parse(Grammar::kCondition, text, bindings, effort, program_));
  if (effort == Effort::kBrief && !empty() && MayRunLong(*program_->tree))
    return Fail(Code::kWouldBlock);
  return {};
}

bool Condition::empty() const { return !program_ || program_->terms.empty(); }

Result<bool> Condition::Test(const ItemView* item) const {
  return empty() ? true : AllTermsHold(*program_, {.item = item});
}

Result<bool> Condition::Test(std::span<const Attribute> attributes) const {
  return empty() ? true : AllTermsHold(*program_, {.listed = attributes});
}

Condition Condition::TermsOn(std::span<const std::string_view> names) const {
  Condition result;
  if (empty()) return result;
  const Tree& tree = *program_->tree;
  result.program_ = std::make_unique<Program>();
  result.program_->tree = &tree;
  const auto is_named = [&](std::uint32_t symbol) {
    return std::ranges::find(names, tree.symbols[symbol].name) != names.end();
  };
  for (const NodeId term : program_->terms) {
    if (AllSymbols(tree, tree[term], is_named)) result.program_->terms.push_back(term);
  }
  return result;
}

std::vector<Constraint> Condition::Constraints() const {
  std::vector<Constraint> constraints;
  if (empty()) return constraints;
  const Tree& tree = *program_->tree;
  for (const NodeId term : program_->terms) {
    if (auto constraint = ConstraintOf(tree, tree[term])) {
      constraints.push_back(*std::move(constraint));
    }
  }
  return constraints;
}

std::vector<Constraint> Condition::Comparisons() const {
  std::vector<Constraint> found;
  if (empty()) return found;
  const Tree& tree = *program_->tree;
  for (const NodeId term : program_->terms) GatherComparisons(tree, tree[term], found);
  return found;
}

std::vector<std::string_view> Condition::Names() const {
  std::vector<std::string_view> names;
  if (empty()) return names;
  const Tree& tree = *program_->tree;
  std::vector<bool> seen(tree.symbols.size());
  for (const NodeId term : program_->terms) {
    AllSymbols(tree, tree[term], [&](std::uint32_t symbol) {
      if (!seen[symbol]) names.push_back(tree.symbols[symbol].name);
      seen[symbol] = true;
      return true;
    });
  }
  return names;
}

std::span<const Pattern> Condition::patterns() const {
  return program_ ? program_->tree->patterns : std::span<const Pattern>();
}

}  // namespace sheaf::expr
