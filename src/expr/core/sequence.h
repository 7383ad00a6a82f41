#pragma once

#include <cstddef>
#include <optional>

#include "model/array.h"
#include "model/document.h"

namespace sheaf::expr {

// The elements of a list or of an array. Clients store a list of numbers as an array, so the
// language treats the two alike wherever it can.
class Sequence {
 public:
  // Nullopt for any other value.
  static std::optional<Sequence> Of(const Value& value) {
    const std::optional<ArrayView> array = ArrayView::Of(value);
    if (!array && value.type() != Value::Type::kList) return std::nullopt;
    return Sequence(value, array);
  }

  std::size_t size() const { return array_ ? array_->size() : ListView(value_).size(); }
  Value operator[](std::size_t index) const {
    return array_ ? (*array_)[index] : ListView(value_)[index];
  }

 private:
  Sequence(const Value& value, std::optional<ArrayView> array) : value_(value), array_(array) {}

  Value value_;
  std::optional<ArrayView> array_;
};

}  // namespace sheaf::expr
