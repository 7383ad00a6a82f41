#include "store/index/index_seek.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "model/array.h"
#include "model/key_tuple.h"
#include "store/keys/index_keys.h"

namespace sheaf::store {
namespace {

using TermTest = expr::Constraint::Test;
using PartList = std::vector<std::string>;

std::string PartOf(const Value& value) {
  std::string part;
  AppendIndexPart(part, value);
  return part;
}

// A filter compares an integer with a double as two doubles, and from 2^53 up that rounds. So such
// a number equals others that have other parts. Returns its nearest double.
std::optional<double> RoundedInFilters(const Value& value) {
  const bool is_int = value.type() == Value::Type::kInt;
  if (!is_int && value.type() != Value::Type::kDouble) return std::nullopt;
  const double number = is_int ? static_cast<double>(value.as_int()) : value.as_double();
  return std::abs(number) >= 0x1p53 && std::abs(number) <= 0x1p63 ? std::optional(number)
                                                                  : std::nullopt;
}

// Adds the parts of all values that equal `constant`. False if they are many, or not all scalars.
bool AddEqualParts(const Value& constant, PartList& parts) {
  // An array also equals a list.
  if (!IsScalar(constant) || ArrayView::Of(constant)) return false;
  if (constant.has_bytes() && constant.bytes().size() > limits::kKeyBytes) return true;
  parts.push_back(PartOf(constant));
  const std::optional<double> rounded = RoundedInFilters(constant);
  if (rounded) parts.push_back(PartOf(Value::Double(*rounded)));
  return !rounded || constant.type() == Value::Type::kInt;
}

// The fewest parts that the terms confine `column` to, sorted and distinct.
std::optional<PartList> PartsAllowed(std::span<const expr::Constraint> terms,
                                     std::string_view column) {
  std::optional<PartList> fewest;
  for (const auto& [attribute, test, values] : terms) {
    if (attribute != column || test != TermTest::kOneOf || values.size() > limits::kIndexRanges)
      continue;
    PartList parts;
    if (!std::ranges::all_of(values,
                             [&](const Value& value) { return AddEqualParts(value, parts); }))
      continue;
    std::ranges::sort(parts);
    parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
    if (!fewest || parts.size() < fewest->size()) fewest = std::move(parts);
  }
  return fewest;
}

// No value that lacks a part passes a comparison.
engine::KeyRange PartsWhere(TermTest test, const Value& constant) {
  if (test == TermTest::kStartsWith) {
    std::string prefix;
    AppendKeyPrefix(prefix, constant.bytes());
    return engine::KeyRange::Prefixed(prefix);
  }
  const bool is_upper = test == TermTest::kLess || test == TermTest::kLessOrEqual;
  const std::optional<double> rounded = RoundedInFilters(constant);
  const std::string part =
      PartOf(rounded ? Value::Double(std::nextafter(*rounded, is_upper ? HUGE_VAL : -HUGE_VAL))
                     : constant);
  if (is_upper) return {"", test == TermTest::kLess ? part : AfterParts(part)};
  return {test == TermTest::kGreater ? AfterParts(part) : part, {kMissingPart}};
}

std::optional<engine::KeyRange> BoundsOn(std::span<const expr::Constraint> terms,
                                         std::string_view column) {
  std::optional<engine::KeyRange> bounds;
  for (const auto& [attribute, test, values] : terms) {
    if (attribute != column || test == TermTest::kOneOf || !IsScalar(values.front())) continue;
    // Every range would hold a copy of a longer bound, and few values are near it.
    if (values.front().has_bytes() && values.front().bytes().size() > limits::kKeyBytes) continue;
    const engine::KeyRange range = PartsWhere(test, values.front());
    bounds = bounds ? engine::KeyRange{std::max(bounds->begin, range.begin),
                                       std::min(bounds->end, range.end)}
                    : range;
  }
  return bounds;
}

}  // namespace

std::optional<IndexSeek> IndexSeek::For(const IndexDef& index,
                                        std::span<const expr::Constraint> terms) {
  IndexSeek seek{&index};
  for (std::size_t ranges = 1; seek.parts.size() < seek.column_count();) {
    std::optional<PartList> parts = PartsAllowed(terms, seek.ColumnAt(seek.parts.size()));
    if (!parts || ranges * parts->size() > limits::kIndexRanges) break;
    ranges *= parts->size();
    seek.parts.push_back(*std::move(parts));
  }
  if (seek.parts.size() < index.key.size()) return std::nullopt;
  if (seek.parts.size() < seek.column_count())
    seek.bounds = BoundsOn(terms, seek.ColumnAt(seek.parts.size()));
  return seek;
}

std::string_view IndexSeek::ColumnAt(std::size_t place) const {
  return place < index->key.size() ? index->key[place]
                                   : index->sorting_key[place - index->key.size()];
}

std::optional<std::size_t> IndexSeek::PlaceInOrder(std::string_view column) const {
  for (std::size_t place = 0; place <= parts.size() && place < column_count(); ++place) {
    if (ColumnAt(place) == column) return place;
  }
  return std::nullopt;
}

}  // namespace sheaf::store
