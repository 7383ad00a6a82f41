#include "expr/core/arrays.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "expr/core/compare.h"
#include "model/numbers.h"

namespace sheaf::expr {
namespace {

// A double or a decimal without its fraction, if that fits an int.
std::optional<std::int64_t> Truncated(const Value& number) {
  if (number.type() == Type::kDouble)
    return ExactInt(Value::Double(std::trunc(number.as_double())));
  const Decimal decimal = number.as_decimal();
  Decimal::Coefficient whole = decimal.coefficient();
  for (int i = 0; i < decimal.scale() && whole != 0; ++i) whole /= 10;
  return Decimal::Make(decimal.is_negative(), whole, std::max(decimal.exponent(), 0))->ToInt();
}

// Makes `out` an array of zeros, and returns its first element.
char* NewArray(Workspace& workspace, std::size_t size, ElementType type, Operand& out) {
  out.Set(type == ElementType::kFloat ? Value::Floats({}) : Value::Blob({}));
  char* const bytes = workspace.Edit(out, ArrayHeaderBytes(type) + size * ElementBytes(type));
  if (bytes == nullptr) return nullptr;
  StoreArrayHeader(bytes, type, size);
  return bytes + ArrayHeaderBytes(type);
}

// Returns the first element of `range`, ready to be overwritten.
char* EditRange(Workspace& workspace, Operand& array, ElementType type, Range range) {
  if (!workspace.Spend(range.size * ElementBytes(type))) return nullptr;
  char* const bytes = workspace.Edit(array);
  if (bytes == nullptr) return nullptr;
  return bytes + ArrayHeaderBytes(type) + range.begin * ElementBytes(type);
}

bool StoreElement(Workspace& workspace, char* element, ElementType type, const Value& number) {
  if (type == ElementType::kDouble) {
    StoreLittle(element, Canonical(ToDouble(number)));
  } else if (type == ElementType::kFloat) {
    const double real = Canonical(ToDouble(number));
    if (std::isinf(static_cast<float>(real)) && !std::isinf(real)) {
      return workspace.Fault("{} does not fit in an array of floats", real);
    }
    StoreLittle(element, static_cast<float>(real));
  } else if (number.type() == Type::kInt || number.type() == Type::kBool) {
    StoreLittle(element, ToInt(number));
  } else if (const std::optional<std::int64_t> whole = Truncated(number)) {
    StoreLittle(element, *whole);
  } else {
    return workspace.Fault("{} does not fit in an array of ints", ToDouble(number));
  }
  return true;
}

// One step of a sum, a minimum or a maximum. A NaN loses to any number.
double Combine(Op op, double a, double b) {
  if (op == Op::kSum) return a + b;
  return std::isnan(a) || (op == Op::kMin ? b < a : b > a) ? b : a;
}

std::int64_t Combine(Op op, std::int64_t a, std::int64_t b, bool& overflowed) {
  if (op != Op::kSum) return op == Op::kMin ? std::min(a, b) : std::max(a, b);
  overflowed |= __builtin_add_overflow(a, b, &a);
  return a;
}

bool Overflow(Workspace& workspace) {
  return workspace.Fault("the sum overflows a 64-bit int; use an array of doubles");
}

}  // namespace

std::string_view Describe(const Value& value) {
  if (const auto array = ArrayView::Of(value); array && value.type() == Type::kBlob) {
    return array->element_type() == ElementType::kInt ? "an array of ints" : "an array of doubles";
  }
  constexpr std::string_view kTypes[] = {
      "an int",       "a double",          "a bool", "a string", "a blob",       "a timestamp",
      "null",         "a decimal",         "a list", "a map",    "a string set", "a number set",
      "a binary set", "an array of floats"};
  static_assert(std::size(kTypes) == static_cast<std::size_t>(Type::kFloats) + 1);
  return kTypes[static_cast<std::size_t>(value.type())];
}

bool InitArray(Workspace& workspace, std::int64_t size, ElementType type, const Value& fill,
               Operand& out) {
  const auto most =
      static_cast<std::int64_t>((limits::kItemBytes - ArrayHeaderBytes(type)) / ElementBytes(type));
  if (size < 1 || size > most) {
    return workspace.Fault("init_array makes 1 to {} elements, not {}", most, size);
  }
  const Range all{0, static_cast<std::size_t>(size)};
  return NewArray(workspace, all.size, type, out) != nullptr &&
         FillRange(workspace, out, all, fill);
}

bool CopySlice(Workspace& workspace, const ArrayView& array, Range range, Operand& out) {
  char* const elements = NewArray(workspace, range.size, array.element_type(), out);
  if (elements == nullptr) return false;
  const std::size_t width = ElementBytes(array.element_type());
  array.elements().copy(elements, range.size * width, range.begin * width);
  return true;
}

bool ExtendArray(Workspace& workspace, Operand& array, const ArrayView& tail) {
  const std::size_t old_size = ArrayView::Of(array.value)->size();
  const std::size_t old_bytes = array.value.bytes().size();
  char* const bytes = workspace.Edit(array, tail.elements().size());
  if (bytes == nullptr) return false;
  StoreArrayHeader(bytes, tail.element_type(), old_size + tail.size());
  tail.elements().copy(bytes + old_bytes, tail.elements().size());
  return true;
}

bool RemoveElement(Workspace& workspace, Operand& array, std::size_t index) {
  const Operand old = array;
  const ArrayView view = *ArrayView::Of(old.value);
  char* const elements = NewArray(workspace, view.size() - 1, view.element_type(), array);
  if (elements == nullptr) return false;
  const std::size_t width = ElementBytes(view.element_type());
  view.elements().copy(elements, index * width);
  view.elements().copy(elements + index * width, std::string_view::npos, (index + 1) * width);
  return true;
}

bool FillRange(Workspace& workspace, Operand& array, Range range, const Value& number) {
  if (!IsNumberOrBool(number)) {
    return workspace.Fault("an array's element is a number, not {}", Describe(number));
  }
  const ElementType type = ArrayView::Of(array.value)->element_type();
  char* const elements = EditRange(workspace, array, type, range);
  if (elements == nullptr || !StoreElement(workspace, elements, type, number)) return false;
  const std::size_t bytes = range.size * ElementBytes(type);
  for (std::size_t filled = ElementBytes(type); filled < bytes; filled *= 2) {
    std::memcpy(elements + filled, elements, std::min(filled, bytes - filled));
  }
  return true;
}

bool CopyIntoRange(Workspace& workspace, Operand& array, Range range, const ArrayView& source) {
  if (source.size() != range.size) {
    return workspace.Fault("the slice has {} elements and the array assigned to it has {}",
                           range.size, source.size());
  }
  const ElementType type = ArrayView::Of(array.value)->element_type();
  char* const elements = EditRange(workspace, array, type, range);
  if (elements == nullptr) return false;
  if (type == source.element_type()) {
    source.elements().copy(elements, source.elements().size());
    return true;
  }
  for (std::size_t i = 0; i < range.size; ++i) {
    if (!StoreElement(workspace, elements + i * ElementBytes(type), type, source[i])) return false;
  }
  return true;
}

bool Reduce(Workspace& workspace, Op op, const ArrayView& array, Value& out) {
  const bool holds_doubles = array.element_type() != ElementType::kInt;
  if (array.size() == 0) {
    out = holds_doubles ? Value::Double(0) : Value::Int(0);
    return op == Op::kSum || workspace.Fault("an empty array has no least or greatest element");
  }
  if (!workspace.Spend(array.elements().size())) return false;
  if (holds_doubles) {
    double result = array.DoubleAt(0);
    for (std::size_t i = 1; i < array.size(); ++i) result = Combine(op, result, array.DoubleAt(i));
    out = CanonicalDouble(result);
    return true;
  }
  bool overflowed = false;
  std::int64_t result = array.IntAt(0);
  for (std::size_t i = 1; i < array.size(); ++i) {
    result = Combine(op, result, array.IntAt(i), overflowed);
  }
  out = Value::Int(result);
  return !overflowed || Overflow(workspace);
}

bool Pairwise(Workspace& workspace, Op op, const ArrayView& a, const ArrayView& b, Operand& out) {
  if (a.size() != b.size()) {
    return workspace.Fault("the arrays have {} and {} elements; their lengths must match", a.size(),
                           b.size());
  }
  const Op step = op == Op::kPairSum ? Op::kSum : op == Op::kPairMin ? Op::kMin : Op::kMax;
  const bool as_doubles =
      a.element_type() != ElementType::kInt || b.element_type() != ElementType::kInt;
  const ElementType type = as_doubles ? ElementType::kDouble : ElementType::kInt;
  char* const elements = NewArray(workspace, a.size(), type, out);
  if (elements == nullptr) return false;
  bool overflowed = false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    char* const element = elements + i * ElementBytes(type);
    if (as_doubles) {
      StoreLittle(element, Canonical(Combine(step, a.DoubleAt(i), b.DoubleAt(i))));
    } else {
      StoreLittle(element, Combine(step, a.IntAt(i), b.IntAt(i), overflowed));
    }
  }
  return !overflowed || Overflow(workspace);
}

}  // namespace sheaf::expr
