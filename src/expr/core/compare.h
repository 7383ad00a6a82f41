#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "expr/core/op.h"
#include "model/numbers.h"
#include "model/value.h"

// How the language compares values.
namespace sheaf::expr {

using Type = Value::Type;

inline bool IsNumberOrBool(const Value& value) {
  return value.is_number() || value.type() == Type::kBool;
}

inline bool IsNan(const Value& value) {
  return value.type() == Type::kDouble && std::isnan(value.as_double());
}

// These two take a number or a bool, and ToInt only an int or a bool.
inline std::int64_t ToInt(const Value& value) {
  return value.type() == Type::kBool ? value.as_bool() : value.as_int();
}

inline double ToDouble(const Value& value) {
  if (value.type() == Type::kDouble) return value.as_double();
  if (value.type() == Type::kDecimal) return NearestDouble(value);
  return static_cast<double>(ToInt(value));
}

// Processors differ in the sign of the NaN that they produce, and stored bytes must not.
inline double Canonical(double value) {
  return std::isnan(value) ? std::numeric_limits<double>::quiet_NaN() : value;
}

inline Value CanonicalDouble(double value) { return Value::Double(Canonical(value)); }

template <typename T>
bool Holds(Op comparison, const T& a, const T& b) {
  switch (comparison) {
    case Op::kEqual: return a == b;
    case Op::kNotEqual: return a != b;
    case Op::kLess: return a < b;
    case Op::kLessOrEqual: return a <= b;
    case Op::kGreater: return a > b;
    default: return a >= b;
  }
}

// Compare for two values of which at least one has a type that V3IO lacks.
bool CompareExtended(Op comparison, const Value& a, const Value& b);

// False, whatever the comparison, for types that cannot be compared.
inline bool Compare(Op comparison, const Value& a, const Value& b) {
  if (a.type() != b.type()) {
    if (std::max(a.type(), b.type()) >= Type::kNull) return CompareExtended(comparison, a, b);
    return a.is_number() && b.is_number() && Holds(comparison, ToDouble(a), ToDouble(b));
  }
  switch (a.type()) {
    case Type::kInt: return Holds(comparison, a.as_int(), b.as_int());
    case Type::kDouble: return Holds(comparison, a.as_double(), b.as_double());
    case Type::kBool: return Holds(comparison, a.as_bool(), b.as_bool());
    case Type::kTimestamp: return Holds(comparison, a.as_time(), b.as_time());
    case Type::kBlob:
      if (comparison != Op::kEqual && comparison != Op::kNotEqual) return false;
      break;
    case Type::kString: break;
    case Type::kNull:
    case Type::kDecimal:
    case Type::kList:
    case Type::kMap:
    case Type::kStringSet:
    case Type::kNumberSet:
    case Type::kBinarySet:
    case Type::kFloats: return CompareExtended(comparison, a, b);
  }
  return Holds(comparison, a.bytes(), b.bytes());
}

// The most work, in bytes, of comparing `value` with anything. Elements take longer than text.
inline std::size_t ComparisonWork(const Value& value) {
  if (!value.has_bytes()) return 0;
  return value.bytes().size() * (value.type() < Type::kList ? 1 : 4);
}

// The order within a set, for two numbers or two scalars of one type.
inline bool Precedes(const Value& a, const Value& b) {
  return a.has_bytes() ? a.bytes() < b.bytes() : Compare(Op::kLess, a, b);
}

// Whether SortSet takes `value`: no NaN, null, document or floats.
inline bool IsOrdered(const Value& value) {
  return value.type() < Type::kList && !value.is_null() && !IsNan(value);
}

// Orders `set` for SetContains.
void SortSet(std::span<Value> set);

// Whether `value` equals a member, in logarithmic time. It is not a list or floats.
bool SetContains(std::span<const Value> set, const Value& value);

}  // namespace sheaf::expr
