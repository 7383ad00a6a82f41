#include "expr/core/functions.h"

#include <algorithm>
#include <cstring>

#include "expr/core/arrays.h"
#include "expr/core/compare.h"
#include "expr/core/documents.h"
#include "expr/core/operators.h"
#include "model/document.h"
#include "model/numbers.h"

namespace sheaf::expr {
namespace {

using Arguments = std::span<const Operand>;

// Unlike string_view::find, memmem takes linear time on any input.
bool Contains(std::string_view text, std::string_view part) {
  return part.empty() || (part.size() <= text.size() &&
                          memmem(text.data(), text.size(), part.data(), part.size()) != nullptr);
}

bool TestStrings(Workspace& workspace, Op op, Arguments arguments, Operand& out) {
  if (arguments[0].value.type() != Type::kString || arguments[1].value.type() != Type::kString) {
    return WrongArguments(workspace, op, arguments);
  }
  const std::string_view text = arguments[0].value.bytes();
  const std::string_view part = arguments[1].value.bytes();
  if (!workspace.Spend(op == Op::kContains ? text.size() : std::min(text.size(), part.size()))) {
    return false;
  }
  return out.Set(Value::Bool(op == Op::kStarts ? text.starts_with(part)
                             : op == Op::kEnds ? text.ends_with(part)
                                               : Contains(text, part)));
}

bool TestContains(Workspace& workspace, Arguments arguments, Operand& out) {
  const Value& whole = arguments[0].value;
  if (!whole.is_set() && whole.type() != Type::kList && !ArrayView::Of(whole)) {
    return TestStrings(workspace, Op::kContains, arguments, out);
  }
  bool found = false;
  return HasElement(workspace, whole, arguments[1], found) && out.Set(Value::Bool(found));
}

// Two numbers, of which one is a decimal. So is the result, unless no decimal holds it.
bool LesserOrGreaterDecimal(Op beats, Arguments arguments, Operand& out) {
  const Value& a = arguments[0].Against(arguments[1].value);
  const Value& b = arguments[1].Against(arguments[0].value);
  const Value& winner = IsNan(a) || Compare(beats, b, a) ? b : a;
  const Result<Decimal> decimal = ToDecimal(winner);
  return out.Set(decimal ? Value::Dec(*decimal) : winner);
}

bool LesserOrGreater(Workspace& workspace, Op op, Arguments arguments, Operand& out) {
  const Value& a = arguments[0].value;
  const Value& b = arguments[1].value;
  const Op beats = op == Op::kMin ? Op::kLess : Op::kGreater;
  bool second_wins = false;
  if (a.is_number() && b.is_number() && std::max(a.type(), b.type()) == Type::kDecimal) {
    return LesserOrGreaterDecimal(beats, arguments, out);
  }
  if (a.type() == b.type() && a.type() < Type::kNull && a.type() != Type::kBlob &&
      a.type() != Type::kDouble) {
    if (!workspace.Spend(std::min(ComparisonWork(a), ComparisonWork(b)))) return false;
    second_wins = Compare(beats, b, a);
  } else if (IsNumberOrBool(a) && IsNumberOrBool(b)) {
    second_wins = IsNan(a) || Holds(beats, ToDouble(b), ToDouble(a));
    if (a.is_number() && b.is_number())
      return out.Set(Value::Double(ToDouble(second_wins ? b : a)));
  } else {
    return WrongArguments(workspace, op, arguments);
  }
  out = arguments[second_wins ? 1 : 0];
  return true;
}

// The sum, the least or the greatest of a list's or a set's elements.
bool OverList(Workspace& workspace, Op op, const Value& list, Operand& out) {
  const ListView elements(list);
  if (!workspace.Spend(ComparisonWork(list))) return false;
  if (elements.empty() && op != Op::kSum) {
    return workspace.Fault("an empty list has no least or greatest element");
  }
  out.Set(op == Op::kSum ? Value::Int(0) : elements[0]);
  for (const Value element : elements) {
    const Operand pair[] = {out, {element}};
    if (!(op == Op::kSum ? ApplyBinary(workspace, Op::kAdd, out, pair[1])
                         : LesserOrGreater(workspace, op, pair, out))) {
      return false;
    }
  }
  // A string lies within the list, which may not outlive this call.
  return !out.value.has_bytes() || workspace.Edit(out) != nullptr;
}

bool OverArray(Workspace& workspace, Op op, Arguments arguments, Operand& out) {
  if (const Value& list = arguments[0].value; list.type() == Type::kList || list.is_set()) {
    return OverList(workspace, op, list, out);
  }
  const auto array = ArrayView::Of(arguments[0].value);
  if (!array) return WrongArguments(workspace, op, arguments);
  Value result;
  return Reduce(workspace, op, *array, result) && out.Set(result);
}

bool OverTwoArrays(Workspace& workspace, Op op, Arguments arguments, Operand& out) {
  const auto a = ArrayView::Of(arguments[0].value);
  const auto b = ArrayView::Of(arguments[1].value);
  return a && b ? Pairwise(workspace, op, *a, *b, out) : WrongArguments(workspace, op, arguments);
}

bool Length(Workspace& workspace, Arguments arguments, Operand& out) {
  const Value& value = arguments[0].value;
  if (!value.has_bytes()) return WrongArguments(workspace, Op::kLength, arguments);
  if (value.is_document()) return out.Set(Value::Int(std::ssize(EntryTable(value))));
  const std::string_view bytes = value.bytes();
  if (value.type() != Type::kString) {
    const auto array = ArrayView::Of(value);
    return out.Set(Value::Int(static_cast<std::int64_t>(array ? array->size() : bytes.size())));
  }
  const auto starts_a_code_point = [](char c) { return (c & 0xC0) != 0x80; };
  return workspace.Spend(bytes.size()) &&
         out.Set(Value::Int(std::ranges::count_if(bytes, starts_a_code_point)));
}

bool MakeDecimal(Workspace& workspace, Arguments arguments, Operand& out) {
  const Value& value = arguments[0].exact != nullptr ? *arguments[0].exact : arguments[0].value;
  if (value.is_number()) return SetDecimal(workspace, ToDecimal(value), out);
  if (value.type() != Type::kString) return WrongArguments(workspace, Op::kDecimal, arguments);
  return workspace.Spend(value.bytes().size()) &&
         SetDecimal(workspace, Decimal::Parse(value.bytes()), out);
}

bool MakeArray(Workspace& workspace, Arguments arguments, Operand& out) {
  const Value& size = arguments[0].value;
  const bool of_doubles = arguments[1].value == Value::String("double");
  if (size.type() != Type::kInt) return WrongArguments(workspace, Op::kInitArray, arguments);
  if (!of_doubles && arguments[1].value != Value::String("int")) {
    return workspace.Fault("the second argument of init_array is 'int' or 'double'");
  }
  const Value fill = arguments.size() > 2 ? arguments[2].value : Value::Int(0);
  return InitArray(workspace, size.as_int(), of_doubles ? ElementType::kDouble : ElementType::kInt,
                   fill, out);
}

}  // namespace

bool CallFunction(Workspace& workspace, Op function, Arguments arguments, Operand& out) {
  const Value& first = arguments[0].value;
  switch (function) {
    case Op::kStarts:
    case Op::kEnds: return TestStrings(workspace, function, arguments, out);
    case Op::kContains: return TestContains(workspace, arguments, out);
    case Op::kIsNull: return out.Set(Value::Bool(first.is_null()));
    case Op::kDecimal: return MakeDecimal(workspace, arguments, out);
    case Op::kMin:
    case Op::kMax:
    case Op::kSum:
      return arguments.size() == 1 ? OverArray(workspace, function, arguments, out)
                                   : LesserOrGreater(workspace, function, arguments, out);
    case Op::kLength: return Length(workspace, arguments, out);
    case Op::kInitArray: return MakeArray(workspace, arguments, out);
    case Op::kIsNan:
    case Op::kSqrt:
      if (!first.is_number()) return WrongArguments(workspace, function, arguments);
      return out.Set(function == Op::kIsNan ? Value::Bool(IsNan(first))
                                            : CanonicalDouble(std::sqrt(ToDouble(first))));
    default: return OverTwoArrays(workspace, function, arguments, out);
  }
}

bool WrongArguments(Workspace& workspace, Op function, Arguments arguments) {
  if (!workspace.describes_faults()) return false;
  std::string types;
  for (const Operand& argument : arguments) {
    types.append(types.empty() ? "" : " and ").append(Describe(argument.value));
  }
  return workspace.Fault("{} cannot take {}",
                         std::ranges::find(kFunctions, function, &Function::op)->name, types);
}

}  // namespace sheaf::expr
