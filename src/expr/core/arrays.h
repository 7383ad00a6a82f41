#pragma once

#include <optional>

#include "base/bytes.h"
#include "expr/core/op.h"
#include "expr/core/workspace.h"

namespace sheaf::expr {

// A blob that holds numbers in V3IO's layout; docs/reference/expressions.md gives the bytes.
class ArrayView {
 public:
  static constexpr std::size_t kHeaderBytes = 16;
  static constexpr std::size_t kElementBytes = 8;

  // Nullopt for any other blob, and for any other type.
  static std::optional<ArrayView> Of(const Value& value);

  bool holds_doubles() const { return holds_doubles_; }
  std::size_t size() const { return elements_.size() / kElementBytes; }
  std::string_view elements() const { return elements_; }

  Value operator[](std::size_t index) const {
    return holds_doubles_ ? Value::Double(DoubleAt(index)) : Value::Int(IntAt(index));
  }

  // Requires an array of ints.
  std::int64_t IntAt(std::size_t index) const {
    return LoadLittle<std::int64_t>(elements_.data() + index * kElementBytes);
  }

  double DoubleAt(std::size_t index) const {
    return holds_doubles_ ? LoadLittle<double>(elements_.data() + index * kElementBytes)
                          : static_cast<double>(IntAt(index));
  }

 private:
  std::string_view elements_;
  bool holds_doubles_ = false;
};

// Elements of an array, known to exist.
struct Range {
  std::size_t begin = 0;
  std::size_t size = 0;
};

// For messages: "an int", "a string", "an array of doubles" and so on.
std::string_view Describe(const Value& value);

bool InitArray(Workspace& workspace, std::int64_t size, bool of_doubles, const Value& fill,
               Operand& out);
bool CopySlice(Workspace& workspace, const ArrayView& array, Range range, Operand& out);
// `array` and `tail` hold the same type.
bool ExtendArray(Workspace& workspace, Operand& array, const ArrayView& tail);

// Both convert to the type that `array` holds. `source` is not a view of bytes that `array` alone
// owns.
bool FillRange(Workspace& workspace, Operand& array, Range range, const Value& number);
bool CopyIntoRange(Workspace& workspace, Operand& array, Range range, const ArrayView& source);

// kMin, kMax or kSum over all elements.
bool Reduce(Workspace& workspace, Op op, const ArrayView& array, Value& out);
// kPairSum, kPairMin or kPairMax.
bool Pairwise(Workspace& workspace, Op op, const ArrayView& a, const ArrayView& b, Operand& out);

}  // namespace sheaf::expr
