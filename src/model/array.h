#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "model/value.h"

// Arrays of numbers. Those of ints and of doubles are blobs in V3IO's layout, so that its clients
// read them; docs/reference/expressions.md gives the bytes. Those of floats are a type of value.
namespace sheaf {

enum class ElementType : std::uint8_t { kInt, kDouble, kFloat };

inline std::size_t ElementBytes(ElementType type) { return type == ElementType::kFloat ? 4 : 8; }
// What comes before the first element in the value's bytes.
inline std::size_t ArrayHeaderBytes(ElementType type) {
  return type == ElementType::kFloat ? 0 : 16;
}
// Writes ArrayHeaderBytes(type) bytes, for an array of `size` elements.
void StoreArrayHeader(char* out, ElementType type, std::size_t size);

// Refers to the value's bytes.
class ArrayView {
 public:
  // Nullopt for any other blob, and for any other type.
  static std::optional<ArrayView> Of(const Value& value);

  ElementType element_type() const { return type_; }
  std::size_t size() const {
    return type_ == ElementType::kFloat ? elements_.size() / sizeof(float)
                                        : elements_.size() / sizeof(double);
  }
  // Packed and little-endian, with no alignment.
  std::string_view elements() const { return elements_; }

  // A float becomes the double that equals it.
  Value operator[](std::size_t index) const {
    return type_ == ElementType::kInt ? Value::Int(IntAt(index)) : Value::Double(DoubleAt(index));
  }

  // These two require an array of that type.
  std::int64_t IntAt(std::size_t index) const { return At<std::int64_t>(index); }
  float FloatAt(std::size_t index) const { return At<float>(index); }

  double DoubleAt(std::size_t index) const {
    if (type_ == ElementType::kDouble) return At<double>(index);
    return type_ == ElementType::kInt ? static_cast<double>(IntAt(index)) : FloatAt(index);
  }

 private:
  ArrayView(ElementType type, std::string_view elements) : elements_(elements), type_(type) {}

  template <typename T>
  T At(std::size_t index) const {
    return LoadLittle<T>(elements_.data() + index * sizeof(T));
  }

  std::string_view elements_;
  ElementType type_;
};

// Makes an array in `bytes`, which it replaces.
class ArrayBuilder {
 public:
  ArrayBuilder(ElementType type, std::string& bytes) : type_(type), bytes_(bytes) {
    bytes_.assign(ArrayHeaderBytes(type), '\0');
  }

  // Adds an int, a double or a decimal, as the nearest double or float where the array holds
  // those. False, adding nothing, for any other value, for a number that is not exactly an int
  // where it holds ints, and for a finite one that would be infinite as a float.
  [[nodiscard]] bool Add(const Value& number);
  // Adds whole elements of the array's type, laid out as ArrayView::elements() are.
  void AddPacked(std::string_view elements) { bytes_.append(elements); }

  // The result refers to `bytes`.
  Value Finish();

 private:
  ElementType type_;
  std::string& bytes_;
};

}  // namespace sheaf
