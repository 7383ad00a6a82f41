#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "expr/core/op.h"
#include "model/value.h"

// How the language compares values.
namespace sheaf::expr {

using Type = Value::Type;

inline bool IsNumber(const Value& value) {
  return value.type() == Type::kInt || value.type() == Type::kDouble;
}

inline bool IsNumberOrBool(const Value& value) {
  return IsNumber(value) || value.type() == Type::kBool;
}

inline bool HasBytes(const Value& value) {
  return value.type() == Type::kString || value.type() == Type::kBlob;
}

inline bool IsNan(const Value& value) {
  return value.type() == Type::kDouble && std::isnan(value.as_double());
}

// These two take a number or a bool, and ToInt no double.
inline std::int64_t ToInt(const Value& value) {
  return value.type() == Type::kBool ? value.as_bool() : value.as_int();
}

inline double ToDouble(const Value& value) {
  return value.type() == Type::kDouble ? value.as_double() : static_cast<double>(ToInt(value));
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

// False, whatever the comparison, for types that cannot be compared.
inline bool Compare(Op comparison, const Value& a, const Value& b) {
  if (a.type() != b.type()) {
    return IsNumber(a) && IsNumber(b) && Holds(comparison, ToDouble(a), ToDouble(b));
  }
  switch (a.type()) {
    case Type::kInt: return Holds(comparison, a.as_int(), b.as_int());
    case Type::kDouble: return Holds(comparison, a.as_double(), b.as_double());
    case Type::kBool: return Holds(comparison, a.as_bool(), b.as_bool());
    case Type::kTimestamp: return Holds(comparison, a.as_time(), b.as_time());
    case Type::kDecimal: return Holds(comparison, a.as_decimal(), b.as_decimal());
    case Type::kNull: return comparison == Op::kEqual;
    case Type::kBlob:
    case Type::kList:
    case Type::kMap:
    case Type::kStringSet:
    case Type::kNumberSet:
    case Type::kBinarySet:
    case Type::kFloats:
      if (comparison != Op::kEqual && comparison != Op::kNotEqual) return false;
      break;
    case Type::kString: break;
  }
  return Holds(comparison, a.bytes(), b.bytes());
}

// Orders `set`, which holds no NaN, for SetContains.
void SortSet(std::span<Value> set);

// Whether `value` equals a member, in logarithmic time.
bool SetContains(std::span<const Value> set, const Value& value);

}  // namespace sheaf::expr
