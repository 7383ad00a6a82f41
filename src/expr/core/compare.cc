#include "expr/core/compare.h"

#include <algorithm>
#include <compare>

#include "expr/core/sequence.h"
#include "model/document.h"

namespace sheaf::expr {
namespace {

bool HaveEqualElements(const Sequence& a, const Sequence& b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!Compare(Op::kEqual, a[i], b[i])) return false;
  }
  return true;
}

bool HaveEqualEntries(const MapView& a, const MapView& b) {
  if (a.size() != b.size()) return false;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const Attribute first = a[i];
    const Attribute second = b[i];
    if (first.name != second.name || !Compare(Op::kEqual, first.value, second.value)) return false;
  }
  return true;
}

// Each type of number is searched apart: across them, equality is not transitive.
bool ContainsAmong(std::span<const Value> set, Type type, const Value& value) {
  const auto found = std::partition_point(set.begin(), set.end(), [&](const Value& member) {
    return member.type() == type ? Precedes(member, value) : member.type() < type;
  });
  return found != set.end() && Compare(Op::kEqual, *found, value);
}

}  // namespace

bool CompareExtended(Op comparison, const Value& a, const Value& b) {
  if (a.is_number() && b.is_number()) {
    const std::partial_ordering order = CompareNumbers(a, b);
    if (order == std::partial_ordering::unordered) return comparison == Op::kNotEqual;
    return Holds(comparison, std::is_gt(order), std::is_lt(order));
  }
  if (comparison != Op::kEqual && comparison != Op::kNotEqual) return false;
  const bool wants_equal = comparison == Op::kEqual;
  if (const auto first = Sequence::Of(a), second = Sequence::Of(b); first && second) {
    return HaveEqualElements(*first, *second) == wants_equal;
  }
  if (a.type() != b.type()) return false;
  return (a.type() == Type::kMap ? HaveEqualEntries(MapView(a), MapView(b)) : a == b) ==
         wants_equal;
}

void SortSet(std::span<Value> set) {
  std::sort(set.begin(), set.end(), [](const Value& a, const Value& b) {
    return a.type() == b.type() ? Precedes(a, b) : a.type() < b.type();
  });
}

bool SetContains(std::span<const Value> set, const Value& value) {
  if (!value.is_number()) return ContainsAmong(set, value.type(), value);
  static_assert(Type::kInt < Type::kDouble && Type::kDouble < Type::kDecimal);
  const Type last = set.back().type();
  return (set.front().type() == Type::kInt && ContainsAmong(set, Type::kInt, value)) ||
         (last != Type::kInt && ContainsAmong(set, Type::kDouble, value)) ||
         (last == Type::kDecimal && ContainsAmong(set, Type::kDecimal, value));
}

}  // namespace sheaf::expr
