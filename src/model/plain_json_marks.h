#pragma once

#include <optional>
#include <string_view>

#include "model/array.h"
#include "model/document.h"
#include "model/numbers.h"

// What the writer and the reader of plain JSON must agree on.
namespace sheaf::marks {

inline constexpr std::string_view kBlob = "$blob";
inline constexpr std::string_view kTime = "$time";
inline constexpr std::string_view kDouble = "$double";
inline constexpr std::string_view kDecimal = "$decimal";
inline constexpr std::string_view kSet = "$set";
inline constexpr std::string_view kFloats = "$floats";
inline constexpr std::string_view kList = "$list";
inline constexpr std::string_view kMap = "$map";

inline bool HoldsText(std::string_view mark) {
  return mark == kBlob || mark == kTime || mark == kDouble || mark == kDecimal;
}

inline bool HoldsArray(std::string_view mark) {
  return mark == kSet || mark == kFloats || mark == kList;
}

inline bool IsMark(std::string_view name) {
  return HoldsText(name) || HoldsArray(name) || name == kMap;
}

// The type of array that keeps every digit of the list's ints and doubles, if it holds no more.
inline std::optional<ElementType> ArrayTypeOf(const ListView& list) {
  bool has_doubles = false;
  bool needs_ints = false;
  for (const Value element : list) {
    if (element.type() == Value::Type::kDouble) {
      has_doubles = true;
    } else if (element.type() == Value::Type::kInt) {
      needs_ints = needs_ints || !DoubleKeeps(element.as_int());
    } else {
      return std::nullopt;
    }
  }
  if (has_doubles && needs_ints) return std::nullopt;
  return has_doubles ? ElementType::kDouble : ElementType::kInt;
}

}  // namespace sheaf::marks
