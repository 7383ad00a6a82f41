#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf {

// An exact number of up to 38 digits: coefficient x 10^exponent. Each number has one form, as the
// coefficient has no trailing zeros, and zero has no sign and the exponent 0. So 19.90 is 19.9.
//
// Whatever makes one fails with kInvalidArgument, naming the limit, if the number has more digits
// or lies outside the range in base/limits.h.
class Decimal {
 public:
  using Coefficient = __uint128_t;

  // Zero.
  Decimal() = default;
  static Result<Decimal> Make(bool is_negative, Coefficient coefficient, std::int64_t exponent);
  static Decimal FromInt(std::int64_t value);
  // The number that the double's shortest text spells, so 0.1 is exact. Fails for inf and nan.
  static Result<Decimal> FromDouble(double value);
  // `units` x 10^-scale, as SQL engines and Arrow hold a decimal.
  static Result<Decimal> FromScaled(__int128_t units, int scale);
  // Takes "12", "-0.50", "+.5" and "1.5E-7".
  static Result<Decimal> Parse(std::string_view text);

  bool is_negative() const { return is_negative_; }
  Coefficient coefficient() const { return coefficient_; }
  int exponent() const { return exponent_; }
  // The number of digits in the coefficient; 0 for zero.
  int digits() const;
  // The number of digits after the point.
  int scale() const { return exponent_ < 0 ? -exponent_ : 0; }

  // Nullopt unless the result is exact, and fits 64 bits or 38 digits.
  std::optional<std::int64_t> ToInt() const;
  std::optional<__int128_t> ToScaled(int scale) const;
  // The nearest one.
  double ToDouble() const;
  // Without an exponent: "1200", "-0.005".
  std::string ToText() const;

  Decimal Negated() const { return {!is_negative_ && coefficient_ != 0, coefficient_, exponent_}; }
  // These two never round.
  Result<Decimal> Add(const Decimal& other) const;
  Result<Decimal> Subtract(const Decimal& other) const { return Add(other.Negated()); }
  // These two round to 38 digits, half to even.
  Result<Decimal> Multiply(const Decimal& other) const;
  Result<Decimal> Divide(const Decimal& other) const;

  bool operator==(const Decimal&) const = default;
  std::strong_ordering operator<=>(const Decimal& other) const;
  // Any double counts as its shortest text, also outside a decimal's range.
  std::partial_ordering CompareWithDouble(double other) const;

  // The stored form; docs/internals/storage-format.md gives the bytes.
  std::size_t EncodedBytes() const;
  // Writes EncodedBytes() bytes.
  void Encode(char* out) const;
  // Whether Encode could have written `bytes`, which Decode requires.
  static bool IsEncoding(std::string_view bytes);
  static Decimal Decode(std::string_view bytes);

 private:
  friend class Value;

  Decimal(bool is_negative, Coefficient coefficient, int exponent)
      : coefficient_(coefficient), exponent_(exponent), is_negative_(is_negative) {}
  // These two do not check the range. The double is finite.
  static Result<Decimal> ParseUnbounded(std::string_view text);
  static Decimal FromDoubleUnbounded(double value);
  bool IsInRange() const;

  Coefficient coefficient_ = 0;
  int exponent_ = 0;
  bool is_negative_ = false;
};

}  // namespace sheaf
