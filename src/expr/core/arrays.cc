#include "expr/core/arrays.h"

#include <algorithm>

#include "expr/core/compare.h"

namespace sheaf::expr {
namespace {

struct Header {
  static constexpr std::uint32_t kMagic = 11'223'344;
  static constexpr std::uint32_t kVersion = 1;
  static constexpr std::uint32_t kInts = 259;
  static constexpr std::uint32_t kDoubles = 261;

  std::uint32_t magic;
  std::uint32_t version;
  std::uint32_t element_bytes;
  std::uint32_t type;
};
static_assert(sizeof(Header) == ArrayView::kHeaderBytes);

constexpr std::size_t kElementBytes = ArrayView::kElementBytes;
constexpr std::int64_t kMostElements = (limits::kItemBytes - sizeof(Header)) / kElementBytes;

void StoreHeader(char* blob, std::size_t size, bool of_doubles) {
  StoreLittle(blob, Header{Header::kMagic, Header::kVersion,
                           static_cast<std::uint32_t>(size * kElementBytes),
                           of_doubles ? Header::kDoubles : Header::kInts});
}

// Makes `out` an array of zeros, and returns its first element.
char* NewArray(Workspace& workspace, std::size_t size, bool of_doubles, Operand& out) {
  out.Set(Value::Blob({}));
  char* const blob = workspace.Edit(out, sizeof(Header) + size * kElementBytes);
  if (blob == nullptr) return nullptr;
  StoreHeader(blob, size, of_doubles);
  return blob + sizeof(Header);
}

// Returns the first element of `range`, ready to be overwritten.
char* EditRange(Workspace& workspace, Operand& array, Range range) {
  if (!workspace.Spend(range.size * kElementBytes)) return nullptr;
  char* const blob = workspace.Edit(array);
  return blob == nullptr ? nullptr : blob + sizeof(Header) + range.begin * kElementBytes;
}

bool StoreElement(Workspace& workspace, char* element, bool as_double, const Value& number) {
  if (as_double) {
    StoreLittle(element, Canonical(ToDouble(number)));
  } else if (number.type() != Type::kDouble) {
    StoreLittle(element, ToInt(number));
  } else if (const double real = number.as_double(); real >= -0x1p63 && real < 0x1p63) {
    StoreLittle(element, static_cast<std::int64_t>(real));
  } else {
    return workspace.Fault("{} does not fit in an array of ints", real);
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

std::optional<ArrayView> ArrayView::Of(const Value& value) {
  if (value.type() != Type::kBlob || value.bytes().size() < sizeof(Header)) return std::nullopt;
  const auto header = LoadLittle<Header>(value.bytes().data());
  ArrayView array;
  array.elements_ = value.bytes().substr(sizeof header);
  array.holds_doubles_ = header.type == Header::kDoubles;
  if (header.magic != Header::kMagic || header.version != Header::kVersion ||
      header.element_bytes != array.elements_.size() || header.element_bytes % kElementBytes != 0 ||
      (!array.holds_doubles_ && header.type != Header::kInts)) {
    return std::nullopt;
  }
  return array;
}

std::string_view Describe(const Value& value) {
  if (const auto array = ArrayView::Of(value)) {
    return array->holds_doubles() ? "an array of doubles" : "an array of ints";
  }
  constexpr std::string_view kTypes[] = {"an int",   "a double", "a bool",
                                         "a string", "a blob",   "a timestamp"};
  return kTypes[static_cast<std::size_t>(value.type())];
}

bool InitArray(Workspace& workspace, std::int64_t size, bool of_doubles, const Value& fill,
               Operand& out) {
  if (size < 1 || size > kMostElements) {
    return workspace.Fault("init_array makes 1 to {} elements, not {}", kMostElements, size);
  }
  const Range all{0, static_cast<std::size_t>(size)};
  return NewArray(workspace, all.size, of_doubles, out) != nullptr &&
         FillRange(workspace, out, all, fill);
}

bool CopySlice(Workspace& workspace, const ArrayView& array, Range range, Operand& out) {
  char* const elements = NewArray(workspace, range.size, array.holds_doubles(), out);
  if (elements == nullptr) return false;
  array.elements().copy(elements, range.size * kElementBytes, range.begin * kElementBytes);
  return true;
}

bool ExtendArray(Workspace& workspace, Operand& array, const ArrayView& tail) {
  const std::size_t old_size = ArrayView::Of(array.value)->size();
  char* const blob = workspace.Edit(array, tail.elements().size());
  if (blob == nullptr) return false;
  StoreHeader(blob, old_size + tail.size(), tail.holds_doubles());
  tail.elements().copy(blob + sizeof(Header) + old_size * kElementBytes, tail.elements().size());
  return true;
}

bool FillRange(Workspace& workspace, Operand& array, Range range, const Value& number) {
  if (!IsNumberOrBool(number)) {
    return workspace.Fault("an array's element is a number, not {}", Describe(number));
  }
  const bool as_double = ArrayView::Of(array.value)->holds_doubles();
  char* const elements = EditRange(workspace, array, range);
  if (elements == nullptr || !StoreElement(workspace, elements, as_double, number)) return false;
  const auto bits = LoadLittle<std::uint64_t>(elements);
  for (std::size_t i = 1; i < range.size; ++i) StoreLittle(elements + i * kElementBytes, bits);
  return true;
}

bool CopyIntoRange(Workspace& workspace, Operand& array, Range range, const ArrayView& source) {
  if (source.size() != range.size) {
    return workspace.Fault("the slice has {} elements and the array assigned to it has {}",
                           range.size, source.size());
  }
  const bool as_double = ArrayView::Of(array.value)->holds_doubles();
  char* const elements = EditRange(workspace, array, range);
  if (elements == nullptr) return false;
  if (as_double == source.holds_doubles()) {
    source.elements().copy(elements, source.elements().size());
    return true;
  }
  for (std::size_t i = 0; i < range.size; ++i) {
    if (!StoreElement(workspace, elements + i * kElementBytes, as_double, source[i])) return false;
  }
  return true;
}

bool Reduce(Workspace& workspace, Op op, const ArrayView& array, Value& out) {
  if (array.size() == 0) {
    out = array.holds_doubles() ? Value::Double(0) : Value::Int(0);
    return op == Op::kSum || workspace.Fault("an empty array has no least or greatest element");
  }
  if (!workspace.Spend(array.elements().size())) return false;
  if (array.holds_doubles()) {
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
  const bool as_doubles = a.holds_doubles() || b.holds_doubles();
  char* const elements = NewArray(workspace, a.size(), as_doubles, out);
  if (elements == nullptr) return false;
  bool overflowed = false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    char* const element = elements + i * kElementBytes;
    if (as_doubles) {
      StoreLittle(element, Canonical(Combine(step, a.DoubleAt(i), b.DoubleAt(i))));
    } else {
      StoreLittle(element, Combine(step, a.IntAt(i), b.IntAt(i), overflowed));
    }
  }
  return !overflowed || Overflow(workspace);
}

}  // namespace sheaf::expr
