#include "table/aggregate/partial.h"

#include <cmath>

#include "base/limits.h"
#include "model/numbers.h"
#include "table/aggregate/ranks.h"

namespace sheaf::table {

bool Partial::TryAddToSum(const Value& term, std::optional<int> scale) {
  using enum Value::Type;
  const Value sum = count_ == 0 ? Value::Int(0) : value_;
  if (sum.type() == kInt && term.type() == kInt) {
    std::int64_t total = 0;
    if (__builtin_add_overflow(sum.as_int(), term.as_int(), &total)) return false;
    value_ = Value::Int(total);
  } else if (sum.type() == kDouble || term.type() == kDouble) {
    const double total = NearestDouble(sum) + NearestDouble(term);
    // Processors differ in the sign of the NaN that they produce.
    value_ = Value::Double(std::isnan(total) ? NAN : total);
  } else {
    const Result<Decimal> total = ToDecimal(sum)->Add(*ToDecimal(term));
    if (!total || (scale && !total->ToScaled(*scale))) return false;
    value_ = Value::Dec(*total);
    has_decimal_terms_ |= term.type() == kDecimal;
  }
  return true;
}

void Partial::KeepExtreme(AggregateFunction function, const Value& candidate) {
  if (count_ != 0 && !(function == AggregateFunction::kMin ? RanksBefore(candidate, value())
                                                           : RanksBefore(value(), candidate))) {
    return;
  }
  value_ = candidate;
  if (candidate.has_bytes()) bytes_.assign(candidate.bytes());
}

Status Partial::Merge(AggregateFunction function, const Value& value, std::int64_t count) {
  if (count == 0 || TryAdd(function, value, count)) return {};
  if (value_.type() == Value::Type::kInt) value_ = Value::Dec(Decimal::FromInt(value_.as_int()));
  if (TryAdd(function, value, count)) return {};
  return Invalid("the sum does not fit the {} digits of a decimal; add up fewer rows",
                 limits::kDecimalDigits);
}

Result<Value> Partial::Finish(AggregateFunction function) const {
  if (function == AggregateFunction::kCount) return Value::Int(count_);
  if (count_ == 0 || IsExtreme(function)) return value();
  const bool is_decimal = value_.type() == Value::Type::kDecimal;
  if (function == AggregateFunction::kSum) {
    const auto whole = is_decimal && !has_decimal_terms_ ? ExactInt(value_) : std::nullopt;
    return whole ? Value::Int(*whole) : value_;
  }
  if (!is_decimal || !has_decimal_terms_) {
    return Value::Double(NearestDouble(value_) / static_cast<double>(count_));
  }
  SHEAF_ASSIGN(const Decimal mean, value_.as_decimal().Divide(Decimal::FromInt(count_)));
  return Value::Dec(mean);
}

}  // namespace sheaf::table
