// The Evaluator's reading, setting and removing of what a path names.
#include "expr/core/compare.h"
#include "expr/core/documents.h"
#include "expr/core/evaluator.h"

namespace sheaf::expr {

bool Evaluator::IsLastStep(const Node& path, const Node& step) const {
  return step.next == kNoNode || (path.op == Op::kSlice && tree_[step.next].next == kNoNode);
}

Evaluator::Truth Evaluator::Follow(const Node& path, Value& value, Range& range) {
  const Node& attribute = tree_[path.payload];
  const std::optional<Value> root = Peek(attribute);
  if (!root) {
    NoteMissing(attribute);
    return Truth::kFalse;
  }
  value = *root;
  for (const Node* step = &tree_[attribute.next];; step = &tree_[step->next]) {
    const bool is_last = IsLastStep(path, *step);
    if (is_last && path.op == Op::kSlice) return TruthOf(EvaluateRange(*step, value, range));
    Operand key;
    if (!Evaluate(*step, key)) return Truth::kFault;
    if (const Value parent = value; !FindChild(workspace_, parent, key.value, value)) {
      return workspace_.exhausted() ? Truth::kFault : Truth::kFalse;
    }
    if (is_last) return Truth::kTrue;
  }
}

bool Evaluator::EvaluateRange(const Node& first, const Value& parent, Range& range) {
  Operand begin;
  Operand end;
  return Evaluate(first, begin) && Evaluate(tree_[first.next], end) &&
         FindRange(workspace_, parent, begin.value, end.value, range);
}

Evaluator::Truth Evaluator::TestExists(const Node& node) {
  if (node.op == Op::kAttribute) return TruthOf(Peek(node).has_value());
  Value value;
  Range range;
  const Truth exists = Follow(node, value, range);
  if (exists != Truth::kFault) return exists;
  SetFaultPosition(node.position);
  return Faulted();
}

Evaluator::Truth Evaluator::ReadPath(const Node& path, Operand& out) {
  Value value;
  Range range;
  if (const Truth found = Follow(path, value, range); found != Truth::kTrue) return found;
  bool is_read = true;
  if (path.op == Op::kSlice) {
    const std::optional<ArrayView> array = ArrayView::Of(value);
    is_read = array ? CopySlice(workspace_, *array, range, out)
                    : CopySublist(workspace_, value, range, out);
  } else {
    out.Set(value);
    // The bytes lie within the attribute's, which a later statement may change or free.
    if (value.has_bytes() && in_update() && VariableOf(path).operand.buffer) {
      is_read = workspace_.Edit(out) != nullptr;
    }
  }
  return is_read ? Truth::kTrue : Truth::kFault;
}

bool Evaluator::ChangePath(const Node& path, const Operand* value) {
  const Node& attribute = tree_[path.payload];
  if (!Peek(attribute)) return value == nullptr || Missing(attribute);
  Variable& variable = VariableOf(path);
  variable.state = Variable::State::kAssigned;
  return ChangeBelow(path, tree_[attribute.next], variable.operand, value);
}

bool Evaluator::ChangeBelow(const Node& path, const Node& step, Operand& parent,
                            const Operand* value) {
  const bool is_last = IsLastStep(path, step);
  if (is_last && path.op == Op::kSlice) return AssignSlice(step, parent, value->value);
  Operand key;
  if (!Evaluate(step, key)) return false;
  if (is_last) {
    return value != nullptr ? SetChild(workspace_, parent, key.value, value->value)
                            : RemoveChild(workspace_, parent, key.value);
  }
  Operand child;
  if (!FindChild(workspace_, parent.value, key.value, child.value)) {
    return value == nullptr && !workspace_.exhausted();
  }
  if (!ChangeBelow(path, tree_[step.next], child, value)) return false;
  // A child that has no bytes of its own is unchanged.
  return !child.buffer || SetChild(workspace_, parent, key.value, child.value);
}

bool Evaluator::AssignSlice(const Node& first, Operand& array, const Value& value) {
  Range range;
  if (!EvaluateRange(first, array.value, range)) return false;
  if (array.value.type() == Type::kList) {
    return workspace_.Fault("a list's slice cannot be assigned; set its elements one by one");
  }
  const std::optional<ArrayView> source = ArrayView::Of(value);
  return source ? CopyIntoRange(workspace_, array, range, *source)
                : FillRange(workspace_, array, range, value);
}

}  // namespace sheaf::expr
