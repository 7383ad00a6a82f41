#include "expr/core/operators.h"

#include <algorithm>

#include "expr/core/arrays.h"
#include "expr/core/compare.h"
#include "expr/core/documents.h"
#include "expr/core/sequence.h"
#include "model/numbers.h"

namespace sheaf::expr {
namespace {

std::string_view SymbolOf(Op op) {
  constexpr std::string_view kSymbols[] = {"|", "^", "&", "<<", ">>", "+",
                                           "-", "*", "/", "-",  "+",  "~"};
  static_assert(std::size(kSymbols) ==
                static_cast<int>(Op::kComplement) - static_cast<int>(Op::kBitOr) + 1);
  return kSymbols[static_cast<int>(op) - static_cast<int>(Op::kBitOr)];
}

bool WrongTypes(Workspace& workspace, Op op, const Value& a, const Value& b) {
  return workspace.Fault("'{}' cannot take {} and {}", SymbolOf(op), Describe(a), Describe(b));
}

bool OnInts(Workspace& workspace, Op op, std::int64_t a, std::int64_t b, Operand& out) {
  std::int64_t result = 0;
  bool overflows = false;
  switch (op) {
    case Op::kAdd: overflows = __builtin_add_overflow(a, b, &result); break;
    case Op::kSubtract: overflows = __builtin_sub_overflow(a, b, &result); break;
    case Op::kMultiply: overflows = __builtin_mul_overflow(a, b, &result); break;
    case Op::kDivide:
      if (b == 0) return workspace.Fault("an int is divided by zero");
      overflows = a == INT64_MIN && b == -1;
      if (!overflows) result = a / b;
      break;
    case Op::kBitOr: result = a | b; break;
    case Op::kBitXor: result = a ^ b; break;
    case Op::kBitAnd: result = a & b; break;
    default:
      if (b < 0 || b > 63) return workspace.Fault("a shift count is 0 to 63, not {}", b);
      result = op == Op::kShiftLeft ? a << b : a >> b;
  }
  if (overflows) {
    return workspace.Fault("{} {} {} overflows a 64-bit int; use a double", a, SymbolOf(op), b);
  }
  return out.Set(Value::Int(result));
}

bool OnDoubles(Workspace& workspace, Op op, Operand& left, const Value& right) {
  const double a = ToDouble(left.value);
  const double b = ToDouble(right);
  switch (op) {
    case Op::kAdd: return left.Set(CanonicalDouble(a + b));
    case Op::kSubtract: return left.Set(CanonicalDouble(a - b));
    case Op::kMultiply: return left.Set(CanonicalDouble(a * b));
    case Op::kDivide: return left.Set(CanonicalDouble(a / b));
    default: return WrongTypes(workspace, op, left.value, right);
  }
}

Result<Decimal> DecimalResult(Op op, const Value& left, const Value& right) {
  const auto convert = [](const Value& value) {
    return ToDecimal(value.type() == Type::kBool ? Value::Int(ToInt(value)) : value);
  };
  SHEAF_ASSIGN(const Decimal a, convert(left));
  SHEAF_ASSIGN(const Decimal b, convert(right));
  if (op == Op::kAdd) return a.Add(b);
  if (op == Op::kSubtract) return a.Subtract(b);
  return op == Op::kMultiply ? a.Multiply(b) : a.Divide(b);
}

// Out of line, to keep the arithmetic of ints and doubles small.
[[gnu::noinline]] bool OnDecimals(Workspace& workspace, Op op, Operand& left,
                                  const Operand& right) {
  if (op < Op::kAdd) return WrongTypes(workspace, op, left.value, right.value);
  return SetDecimal(workspace,
                    DecimalResult(op, left.Against(right.value), right.Against(left.value)), left);
}

// Two strings, two blobs, or two arrays of floats.
bool Join(Workspace& workspace, Operand& left, const Value& right) {
  const auto head = ArrayView::Of(left.value);
  const auto tail = ArrayView::Of(right);
  if (head && tail) {
    return head->element_type() == tail->element_type()
               ? ExtendArray(workspace, left, *tail)
               : WrongTypes(workspace, Op::kAdd, left.value, right);
  }
  const std::size_t old_size = left.value.bytes().size();
  char* const bytes = workspace.Edit(left, right.bytes().size());
  if (bytes == nullptr) return false;
  right.bytes().copy(bytes + old_size, right.bytes().size());
  return true;
}

}  // namespace

bool SetDecimal(Workspace& workspace, const Result<Decimal>& result, Operand& out) {
  return result ? out.Set(Value::Dec(*result)) : workspace.Fault("{}", result.error().detail);
}

bool ApplyUnary(Workspace& workspace, Op op, Operand& operand) {
  const Value value = operand.value;
  const bool is_double = value.type() == Type::kDouble;
  const bool is_decimal = value.type() == Type::kDecimal;
  if (!IsNumberOrBool(value) || ((is_double || is_decimal) && op == Op::kComplement)) {
    return workspace.Fault("'{}' cannot take {}", SymbolOf(op), Describe(value));
  }
  if (is_double) return op == Op::kPlus || operand.Set(CanonicalDouble(-value.as_double()));
  if (is_decimal) return op == Op::kPlus || operand.Set(Value::Dec(value.as_decimal().Negated()));
  if (op == Op::kNegate) return OnInts(workspace, Op::kSubtract, 0, ToInt(value), operand);
  return operand.Set(Value::Int(op == Op::kPlus ? ToInt(value) : ~ToInt(value)));
}

bool ApplyBinary(Workspace& workspace, Op op, Operand& left, const Operand& right) {
  const Value& a = left.value;
  const Value& b = right.value;
  if (IsNumberOrBool(a) && IsNumberOrBool(b)) {
    if (a.type() == Type::kDecimal || b.type() == Type::kDecimal) {
      return OnDecimals(workspace, op, left, right);
    }
    return a.type() == Type::kDouble || b.type() == Type::kDouble
               ? OnDoubles(workspace, op, left, b)
               : OnInts(workspace, op, ToInt(a), ToInt(b), left);
  }
  if (a.is_set() && a.type() == b.type() && (op == Op::kAdd || op == Op::kSubtract)) {
    return CombineSets(workspace, op, left, b);
  }
  if (op != Op::kAdd) return WrongTypes(workspace, op, a, b);
  if (a.type() == b.type() && a.has_bytes() && !a.is_document()) return Join(workspace, left, b);
  if ((a.type() == Type::kList || b.type() == Type::kList) && Sequence::Of(a) && Sequence::Of(b)) {
    return JoinLists(workspace, left, b);
  }
  return WrongTypes(workspace, op, a, b);
}

}  // namespace sheaf::expr
