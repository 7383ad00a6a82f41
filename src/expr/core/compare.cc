#include "expr/core/compare.h"

#include <algorithm>

namespace sheaf::expr {
namespace {

bool Less(const Value& a, const Value& b) {
  return HasBytes(a) ? a.bytes() < b.bytes() : Compare(Op::kLess, a, b);
}

// Ints and doubles are searched apart: across the two, equality is not transitive.
bool ContainsAmong(std::span<const Value> set, Type type, const Value& value) {
  const auto found = std::partition_point(set.begin(), set.end(), [&](const Value& member) {
    return member.type() == type ? Less(member, value) : member.type() < type;
  });
  return found != set.end() && Compare(Op::kEqual, *found, value);
}

}  // namespace

void SortSet(std::span<Value> set) {
  std::sort(set.begin(), set.end(), [](const Value& a, const Value& b) {
    return a.type() == b.type() ? Less(a, b) : a.type() < b.type();
  });
}

bool SetContains(std::span<const Value> set, const Value& value) {
  if (!IsNumber(value)) return ContainsAmong(set, value.type(), value);
  static_assert(Type::kInt < Type::kDouble);
  return (set.front().type() == Type::kInt && ContainsAmong(set, Type::kInt, value)) ||
         (set.back().type() != Type::kInt && ContainsAmong(set, Type::kDouble, value));
}

}  // namespace sheaf::expr
