#include "expr/core/evaluator.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "expr/core/compare.h"
#include "expr/core/documents.h"
#include "expr/core/functions.h"
#include "expr/core/operators.h"

namespace sheaf::expr {

using State = Variable::State;

Status Evaluator::Execute(const Statement& statement) {
  const Node& target = tree_[statement.target];
  if (Assign(statement)) return {};
  SetFaultPosition(target.position);
  return FailAt(tree_.text, fault_position_, workspace_.fault());
}

bool Evaluator::Assign(const Statement& statement) {
  const Node& target = tree_[statement.target];
  const bool is_removal = statement.value == kNoNode;
  consumed_symbol_ = statement.consumes_target ? target.payload : kNone;
  Operand value;
  if (!is_removal && !Evaluate(tree_[statement.value], value)) return false;
  if (target.op != Op::kAttribute) return ChangePath(target, is_removal ? nullptr : &value);
  if (is_removal || IsEmptySet(value.value)) {
    variables_[target.payload] = {State::kMissing};
  } else {
    variables_[target.payload] = {State::kAssigned, std::move(value)};
  }
  return true;
}

Evaluator::Truth Evaluator::Test(const Node& node) {
  if (IsComparison(node.op)) return TestComparison(node);
  switch (node.op) {
    case Op::kAnd:
    case Op::kOr: return TestSeries(node);
    case Op::kIn: return TestMembership(node);
    case Op::kExists: return TestExists(tree_[node.payload]);
    case Op::kNot: {
      const Truth truth = Test(tree_[node.payload]);
      return truth == Truth::kFault ? truth : TruthOf(truth == Truth::kFalse);
    }
    default: return TestValue(node);
  }
}

Evaluator::Truth Evaluator::TestSeries(const Node& node) {
  const Truth undecided = TruthOf(node.op == Op::kAnd);
  for (NodeId operand = node.payload; operand != kNoNode; operand = tree_[operand].next) {
    if (const Truth truth = Test(tree_[operand]); truth != undecided) return truth;
  }
  return undecided;
}

Evaluator::Truth Evaluator::TestComparison(const Node& node) {
  const Node& left = tree_[node.payload];
  const Node& right = tree_[left.next];
  if (node.is_simple) {
    if (const auto value = Peek(left)) {
      return TruthOf(Compare(node.op, *value, tree_.ConstantOf(right)));
    }
    Missing(left);
    return Faulted();
  }
  Operand operand;
  return Evaluate(left, operand) ? TestAgainst(node.op, operand, right) : Faulted();
}

Evaluator::Truth Evaluator::TestMembership(const Node& node) {
  const Node& first = tree_[node.payload];
  Operand subject;
  if (!Evaluate(first, subject)) return Faulted();
  for (NodeId id = first.next; id != kNoNode; id = tree_[id].next) {
    const Node& member = tree_[id];
    const Truth truth =
        member.op == Op::kSet ? TestSet(subject, member) : TestAgainst(Op::kEqual, subject, member);
    if (truth != Truth::kFalse) return truth;
  }
  return Truth::kFalse;
}

Evaluator::Truth Evaluator::TestSet(const Operand& subject, const Node& set) {
  const Type type = subject.value.type();
  const std::span<const Value> members = tree_.MembersOf(set, /*is_exact=*/type == Type::kDecimal);
  if (type != Type::kList && type != Type::kFloats && subject.exact == nullptr) {
    return TruthOf(SetContains(members, subject.value));
  }
  // Such a subject can equal members that lie anywhere in the set's order.
  for (const Value& member : members) {
    const Truth truth = TestOperands(Op::kEqual, subject, {member}, set);
    if (truth != Truth::kFalse) return truth;
  }
  return Truth::kFalse;
}

Evaluator::Truth Evaluator::TestAgainst(Op comparison, const Operand& left, const Node& right) {
  Operand operand;
  return Evaluate(right, operand) ? TestOperands(comparison, left, operand, right) : Faulted();
}

inline Evaluator::Truth Evaluator::TestOperands(Op comparison, const Operand& left,
                                                const Operand& right, const Node& place) {
  if (left.value.has_bytes() &&
      !workspace_.Spend(std::min(ComparisonWork(left.value), ComparisonWork(right.value)))) {
    SetFaultPosition(place.position);
    return Faulted();
  }
  return TruthOf(Compare(comparison, left.Against(right.value), right.Against(left.value)));
}

Evaluator::Truth Evaluator::TestValue(const Node& node) {
  Operand operand;
  if (!Evaluate(node, operand)) return Faulted();
  if (operand.value.type() == Type::kBool) return TruthOf(operand.value.as_bool());
  workspace_.Fault("expected a bool, not {}; compare it with something", Describe(operand.value));
  SetFaultPosition(node.position);
  return Faulted();
}

bool Evaluator::Evaluate(const Node& node, Operand& out) {
  if (IsConstant(node.op)) return out.Set(tree_.ConstantOf(node));
  return Compute(node, out) || SetFaultPosition(node.position);
}

bool Evaluator::Compute(const Node& node, Operand& out) {
  switch (node.op) {
    case Op::kAttribute: return Read(node, out) || Missing(node);
    case Op::kLongNumber:
      out.Set(tree_.ConstantOf(node));
      out.exact = &tree_.ExactOf(node);
      return true;
    case Op::kPath:
    case Op::kSlice: return ReadPath(node, out) == Truth::kTrue;
    case Op::kChain: return ComputeChain(node, out);
    case Op::kNegate:
    case Op::kPlus:
    case Op::kComplement:
      return Evaluate(tree_[node.payload], out) && ApplyUnary(workspace_, node.op, out);
    case Op::kIfNotExists: {
      const Node& first = tree_[node.payload];
      const Truth found =
          first.op == Op::kAttribute ? TruthOf(Read(first, out)) : ReadPath(first, out);
      return found == Truth::kTrue || (found == Truth::kFalse && Evaluate(tree_[first.next], out));
    }
    case Op::kIfElse: {
      const Node& test = tree_[node.payload];
      const Node& first = tree_[test.next];
      const Truth truth = Test(test);
      return truth != Truth::kFault &&
             Evaluate(truth == Truth::kTrue ? first : tree_[first.next], out);
    }
    case Op::kRegexpInstr: return ComputeMatch(node, out);
    case Op::kStarts:
    case Op::kEnds:
    case Op::kContains:
    case Op::kIsNull:
    case Op::kIsNan: return ComputeCall(node, out) || (!in_update() && out.Set(Value::Bool(false)));
    default: {
      if (node.op > Op::kIsNan) return ComputeCall(node, out);
      const Truth truth = Test(node);
      return truth != Truth::kFault && out.Set(Value::Bool(truth == Truth::kTrue));
    }
  }
}

bool Evaluator::ComputeChain(const Node& node, Operand& out) {
  const Node& first = tree_[node.payload];
  if (!Evaluate(first, out)) return false;
  for (NodeId id = first.next; id != kNoNode; id = tree_[id].next) {
    const Node& next = tree_[id];
    Operand right;
    if (!Evaluate(next, right)) return false;
    if (!ApplyBinary(workspace_, next.join, out, right))
      return SetFaultPosition(next.join_position);
  }
  return true;
}

bool Evaluator::ComputeCall(const Node& node, Operand& out) {
  std::array<Operand, kMostArguments> arguments;
  std::size_t count = 0;
  for (NodeId id = node.payload; id != kNoNode; id = tree_[id].next) {
    if (!Evaluate(tree_[id], arguments[count++])) return false;
  }
  return CallFunction(workspace_, node.op, std::span(arguments).first(count), out);
}

bool Evaluator::ComputeMatch(const Node& node, Operand& out) {
  const Node& subject = tree_[node.payload];
  if (!Evaluate(subject, out)) return false;
  if (out.value.type() != Type::kString) return WrongArguments(workspace_, node.op, {&out, 1});
  const Pattern& pattern = tree_.patterns[tree_[subject.next].payload];
  return workspace_.Spend(out.value.bytes().size() * pattern.cost()) &&
         out.Set(Value::Int(pattern.Find(out.value.bytes())));
}

std::optional<Value> Evaluator::Peek(const Node& attribute) {
  const Symbol& symbol = tree_.symbols[attribute.payload];
  if (!in_update()) return source_.Find(symbol);
  Variable& variable = variables_[attribute.payload];
  if (variable.state == State::kUnread) {
    const std::optional<Value> stored = source_.Find(symbol);
    variable.state = stored ? State::kStored : State::kMissing;
    if (stored) variable.operand.value = *stored;
  }
  if (variable.state == State::kMissing) return std::nullopt;
  return variable.operand.value;
}

bool Evaluator::Read(const Node& attribute, Operand& out) {
  const std::optional<Value> value = Peek(attribute);
  if (!value) return false;
  out.Set(*value);
  if (in_update()) {
    auto& buffer = variables_[attribute.payload].operand.buffer;
    out.buffer = attribute.payload == consumed_symbol_ ? std::exchange(buffer, nullptr) : buffer;
  }
  return true;
}

void Evaluator::NoteMissing(const Node& attribute) {
  if (!in_update()) return;
  const std::string_view name = tree_.symbols[attribute.payload].name;
  workspace_.Fault("the item has no attribute {}; {}", Quote(name),
                   EqualsIgnoringCase(name, "null") ? "for a null, write null()"
                                                    : "give it a default with if_not_exists");
}

bool Evaluator::Missing(const Node& attribute) {
  NoteMissing(attribute);
  return in_update() && SetFaultPosition(attribute.position);
}

bool Evaluator::SetFaultPosition(std::uint32_t position) {
  if (fault_position_ == kNone) fault_position_ = position;
  return false;
}

}  // namespace sheaf::expr
