#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/dynamodb_limits.h"
#include "model/attributes.h"

// How DynamoDB sees stored values. A double or a timestamp is a number, an array is a list, and NaN
// or an infinity is a null. Every function here takes any stored value.
namespace sheaf::dynamodb {

namespace limit = limits::dynamodb;

enum class DataType : std::uint8_t { kS, kN, kB, kBool, kNull, kL, kM, kSs, kNs, kBs };

DataType DataTypeOf(const Value& value);
// "S", "N", "BOOL" and so on.
std::string_view CodeOf(DataType type);
std::optional<DataType> FindDataType(std::string_view code);
// Whether keys can have it, and `<` takes it.
inline bool IsKeyType(DataType type) { return type <= DataType::kB; }

// The same value in a type that this API itself stores, except for a double that no decimal holds.
// The result refers to what `value` does, or to `blobs`.
Value Canonical(const Value& value, BlobStore& blobs);

// Each gives an int if the number is one and fits, and else a decimal.
Value NumberOf(const Decimal& number);
Result<Value> ParseNumberText(std::string_view text);
// For two canonical numbers. kInvalidArgument if the exact result does not fit.
Result<Value> AddNumbers(const Value& a, const Value& b, bool subtracts = false);

// Equality is deep, and numbers go by value.
bool AreEqual(const Value& a, const Value& b);
// Unordered unless both are strings, numbers or binaries.
std::partial_ordering OrderOf(const Value& a, const Value& b);

// The size that limits and capacity go by.
std::size_t SizeOf(const Value& value);
// These take stored attributes: see attribute_names.h.
std::size_t SizeOf(const Attribute& attribute);
std::size_t SizeOf(std::span<const Attribute> item);
std::size_t SizeOf(const AttributesView& item);

// kInvalidArgument if `value` would be nested too deep below this many maps and lists.
Status CheckLevels(const Value& value, std::size_t levels_above);
Failure ItemTooLarge();

}  // namespace sheaf::dynamodb
