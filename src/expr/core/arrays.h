#pragma once

#include "expr/core/op.h"
#include "expr/core/workspace.h"
#include "model/array.h"

namespace sheaf::expr {

// Elements of an array, known to exist.
struct Range {
  std::size_t begin = 0;
  std::size_t size = 0;
};

// For messages: "an int", "a string", "an array of doubles" and so on.
std::string_view Describe(const Value& value);

bool InitArray(Workspace& workspace, std::int64_t size, ElementType type, const Value& fill,
               Operand& out);
bool CopySlice(Workspace& workspace, const ArrayView& array, Range range, Operand& out);
// `array` and `tail` hold the same type.
bool ExtendArray(Workspace& workspace, Operand& array, const ArrayView& tail);
bool RemoveElement(Workspace& workspace, Operand& array, std::size_t index);

// Both convert to the type that `array` holds. `source` is not a view of bytes that `array` alone
// owns.
bool FillRange(Workspace& workspace, Operand& array, Range range, const Value& number);
bool CopyIntoRange(Workspace& workspace, Operand& array, Range range, const ArrayView& source);

// kMin, kMax or kSum over all elements.
bool Reduce(Workspace& workspace, Op op, const ArrayView& array, Value& out);
// kPairSum, kPairMin or kPairMax.
bool Pairwise(Workspace& workspace, Op op, const ArrayView& a, const ArrayView& b, Operand& out);

}  // namespace sheaf::expr
