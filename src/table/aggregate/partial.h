#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "model/value.h"
#include "table/aggregate/aggregation.h"

namespace sheaf::table {

// One aggregate over some of a group's rows: how many values it has seen, and their sum or extreme.
// Every call on one object passes the same function.
//
// A sum is a double if any of its terms is, or else a decimal if any is, or else an int.
class Partial {
 public:
  std::int64_t count() const { return count_; }
  // Null for a count, and until it has seen a value. It lasts until this object changes or moves.
  Value value() const {
    return value_.has_bytes() ? Value::OfBytes(value_.type(), bytes_) : value_;
  }
  std::size_t held_bytes() const { return bytes_.capacity(); }

  // Takes in `count` values, one at least, whose sum or extreme is `value`. Returns false, and
  // changes nothing, if a sum would outgrow its type or, being a decimal, 38 digits at `scale`.
  bool TryAdd(AggregateFunction function, const Value& value, std::int64_t count,
              std::optional<int> scale = std::nullopt) {
    if (AddsUp(function) && !TryAddToSum(value, scale)) return false;
    if (IsExtreme(function)) KeepExtreme(function, value);
    count_ += count;
    return true;
  }

  // The same for a client, in which a sum of ints goes on as a decimal. It fails past 38 digits.
  Status Merge(AggregateFunction function, const Value& value, std::int64_t count);

  // The aggregate's result, which lasts as `value()` does. The average of decimals is a decimal,
  // and any other a double.
  Result<Value> Finish(AggregateFunction function) const;

 private:
  bool TryAddToSum(const Value& term, std::optional<int> scale);
  void KeepExtreme(AggregateFunction function, const Value& candidate);

  std::int64_t count_ = 0;
  Value value_ = Value::Null();
  std::string bytes_;  // Those of `value_`.
  bool has_decimal_terms_ = false;
};

}  // namespace sheaf::table
