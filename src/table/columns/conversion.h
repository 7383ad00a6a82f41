#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/array.h"
#include "model/schema.h"
#include "model/value.h"

// Which values a column holds. Reads and writes follow the same rule: a value takes the column's
// type only if that changes no digit.
namespace sheaf::table {

// The value as a column of `type` holds it, or nullopt if it cannot. An array that has to be made
// anew replaces `bytes`, and refers to them.
std::optional<Value> ConvertCell(const Value& value, FieldType type, std::string& bytes);

// Describes a value that ConvertCell refuses, to go before "in the ... column".
std::string DescribeMisfit(const Value& value, FieldType type);

// `type` is an array's.
inline ElementType ElementTypeOf(FieldType type) {
  if (type == FieldType::kLongArray) return ElementType::kInt;
  return type == FieldType::kDoubleArray ? ElementType::kDouble : ElementType::kFloat;
}

inline bool DoubleHoldsExactly(std::int64_t number) {
  return static_cast<__int128>(static_cast<double>(number)) == number;
}

// The float nearest to the double's shortest text, so that a float's own text gives that float.
float NearestFloat(double number);

// The double that JSON cells spell "nan", "inf" or "-inf".
std::optional<Value> ParseNonFinite(std::string_view text);

}  // namespace sheaf::table
