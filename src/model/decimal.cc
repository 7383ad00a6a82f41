#include "model/decimal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/multiprecision/cpp_int.hpp>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"

namespace sheaf {
namespace {

using Coefficient = Decimal::Coefficient;
// Holds 77 digits, which no intermediate result exceeds.
using Wide = boost::multiprecision::uint256_t;

constexpr int kDigits = limits::kDecimalDigits;
// A text's exponent is clamped to this, which no number of digits in a request can make up for.
constexpr std::int64_t kFurthestExponent = 1'000'000'000;

constexpr auto kPowersOfTen = [] {
  std::array<Coefficient, kDigits + 1> powers{1};
  for (std::size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

Wide Shifted(Coefficient coefficient, int places) {
  const int first = std::min(places, kDigits);
  return Wide(coefficient) * kPowersOfTen[first] * kPowersOfTen[places - first];
}

Failure TooManyDigits(std::string_view what) {
  return Invalid("{} has more than the {} digits that a decimal holds; round it, or use a double",
                 what, kDigits);
}

Failure OutOfRange(std::string_view what) {
  return Invalid("{} is outside the range of a decimal, from 1e{} to under 1e{}; use a double",
                 what, limits::kDecimalLeastPower, limits::kDecimalGreatestPower + 1);
}

// `is_inexact` says that the true value lies a little above `magnitude`, which then has more digits
// than are kept.
Result<Decimal> Rounded(bool is_negative, Wide magnitude, int exponent, bool is_inexact) {
  unsigned dropped = 0;
  for (; magnitude >= kPowersOfTen[kDigits]; ++exponent) {
    is_inexact |= dropped != 0;
    dropped = static_cast<unsigned>(magnitude % 10);
    magnitude /= 10;
  }
  const auto kept = static_cast<Coefficient>(magnitude);
  const bool rounds_up = dropped > 5 || (dropped == 5 && (is_inexact || kept % 2 == 1));
  return Decimal::Make(is_negative, kept + rounds_up, exponent);
}

bool IsAllDigits(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= '0' && c <= '9'; });
}

// Removes a sign from the front of `text`, and returns whether it was a minus.
bool TakeSign(std::string_view& text) {
  const bool is_negative = text.starts_with('-');
  if (is_negative || text.starts_with('+')) text.remove_prefix(1);
  return is_negative;
}

std::optional<std::int64_t> ParseExponent(std::string_view text) {
  const bool is_negative = TakeSign(text);
  if (text.empty() || !IsAllDigits(text)) return std::nullopt;
  const std::int64_t size = std::min(ParseInt(text).value_or(INT64_MAX), kFurthestExponent);
  return is_negative ? -size : size;
}

}  // namespace

Result<Decimal> Decimal::Make(bool is_negative, Coefficient coefficient, std::int64_t exponent) {
  if (coefficient == 0) return Decimal();
  Decimal made(is_negative, coefficient,
               static_cast<int>(std::clamp(exponent, -kFurthestExponent, kFurthestExponent)));
  for (; made.coefficient_ % 10 == 0; ++made.exponent_) made.coefficient_ /= 10;
  if (made.digits() <= kDigits && made.IsInRange()) return made;
  const std::string text = fmt::format("{}{}e{}", is_negative ? "-" : "", coefficient, exponent);
  return made.digits() > kDigits ? TooManyDigits(text) : OutOfRange(text);
}

Decimal Decimal::FromInt(std::int64_t value) {
  auto magnitude = static_cast<std::uint64_t>(value);
  if (value < 0) magnitude = -magnitude;
  int exponent = 0;
  for (; magnitude != 0 && magnitude % 10 == 0; ++exponent) magnitude /= 10;
  return {value < 0, magnitude, exponent};
}

Result<Decimal> Decimal::FromScaled(__int128_t units, int scale) {
  const auto bits = static_cast<Coefficient>(units);
  return Make(units < 0, units < 0 ? -bits : bits, -std::int64_t{scale});
}

Result<Decimal> Decimal::FromDouble(double value) {
  if (!std::isfinite(value)) return Invalid("a decimal cannot hold {}; use a double", value);
  const Decimal decimal = FromDoubleUnbounded(value);
  if (!decimal.IsInRange()) return OutOfRange(fmt::to_string(value));
  return decimal;
}

Decimal Decimal::FromDoubleUnbounded(double value) {
  char text[32];
  const char* const end =
      std::to_chars(text, std::end(text), value, std::chars_format::scientific).ptr;
  return *ParseUnbounded({text, end});
}

Result<Decimal> Decimal::Parse(std::string_view text) {
  SHEAF_ASSIGN(const Decimal decimal, ParseUnbounded(text));
  if (!decimal.IsInRange()) return OutOfRange(Quote(text));
  return decimal;
}

Result<Decimal> Decimal::ParseUnbounded(std::string_view text) {
  const std::size_t mark = text.find_first_of("eE");
  const std::optional<std::int64_t> power =
      mark == std::string_view::npos ? 0 : ParseExponent(text.substr(mark + 1));
  std::string_view fraction = text.substr(0, mark);
  const bool is_negative = TakeSign(fraction);
  const std::string_view whole = TakeUntil(fraction, '.');
  if (!power || (whole.empty() && fraction.empty()) || !IsAllDigits(whole) ||
      !IsAllDigits(fraction)) {
    return Invalid("{} is not a decimal; write one like 12, -19.99 or 1.5e-7", Quote(text));
  }

  Coefficient coefficient = 0;
  std::int64_t digits = 0;
  std::int64_t zeros = 0;  // Those after the last other digit.
  for (const std::string_view part : {whole, fraction}) {
    for (const char digit : part) {
      if (digit == '0') {
        zeros += digits != 0;
        continue;
      }
      digits += zeros + 1;
      if (digits > kDigits) return TooManyDigits(Quote(text));
      coefficient = coefficient * kPowersOfTen[zeros + 1] + (digit - '0');
      zeros = 0;
    }
  }
  if (coefficient == 0) return Decimal();
  const std::int64_t exponent = *power + zeros - std::ssize(fraction);
  return Decimal(is_negative, coefficient,
                 static_cast<int>(std::clamp(exponent, -kFurthestExponent, kFurthestExponent)));
}

int Decimal::digits() const {
  return static_cast<int>(std::upper_bound(kPowersOfTen.begin(), kPowersOfTen.end(), coefficient_) -
                          kPowersOfTen.begin());
}

bool Decimal::IsInRange() const {
  const int power = exponent_ + digits() - 1;
  return power >= limits::kDecimalLeastPower && power <= limits::kDecimalGreatestPower;
}

std::optional<std::int64_t> Decimal::ToInt() const {
  const std::optional<__int128_t> whole = ToScaled(0);
  if (!whole || *whole < INT64_MIN || *whole > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(*whole);
}

std::optional<__int128_t> Decimal::ToScaled(int scale) const {
  if (coefficient_ == 0) return 0;
  const std::int64_t places = std::int64_t{exponent_} + scale;
  if (places < 0 || places + digits() > kDigits) return std::nullopt;
  const auto units = static_cast<__int128_t>(coefficient_ * kPowersOfTen[places]);
  return is_negative_ ? -units : units;
}

double Decimal::ToDouble() const {
  char text[64];
  const char* const end = fmt::format_to(text, "{}e{}", coefficient_, exponent_);
  double size = 0;
  std::from_chars(text, end, size);
  return is_negative_ ? -size : size;
}

std::string Decimal::ToText() const {
  std::string text = coefficient_ <= UINT64_MAX
                         ? std::to_string(static_cast<std::uint64_t>(coefficient_))
                         : fmt::to_string(coefficient_);
  if (exponent_ < 0) {
    if (std::ssize(text) <= scale()) text.insert(0, scale() + 1 - text.size(), '0');
    text.insert(text.size() - scale(), 1, '.');
  } else {
    text.append(exponent_, '0');
  }
  if (is_negative_) text.insert(0, 1, '-');
  return text;
}

Result<Decimal> Decimal::Add(const Decimal& other) const {
  if (coefficient_ == 0) return other;
  if (other.coefficient_ == 0) return *this;
  const Decimal& fine = exponent_ <= other.exponent_ ? *this : other;
  const Decimal& coarse = exponent_ <= other.exponent_ ? other : *this;
  const int places = coarse.exponent_ - fine.exponent_;
  // Further apart, the last digit of one and the first of the other cannot both be kept.
  if (places > kDigits) return TooManyDigits("the exact sum");
  const Wide a = Shifted(coarse.coefficient_, places);
  const Wide b = fine.coefficient_;
  Wide sum = is_negative_ == other.is_negative_ ? a + b : a > b ? a - b : b - a;
  int exponent = fine.exponent_;
  for (; sum >= kPowersOfTen[kDigits]; ++exponent) {
    if (sum % 10 != 0) return TooManyDigits("the exact sum");
    sum /= 10;
  }
  return Make((a > b ? coarse : fine).is_negative_, static_cast<Coefficient>(sum), exponent);
}

Result<Decimal> Decimal::Multiply(const Decimal& other) const {
  return Rounded(is_negative_ != other.is_negative_, Wide(coefficient_) * other.coefficient_,
                 exponent_ + other.exponent_, /*is_inexact=*/false);
}

Result<Decimal> Decimal::Divide(const Decimal& other) const {
  if (other.coefficient_ == 0) return Invalid("a decimal is divided by zero");
  if (coefficient_ == 0) return Decimal();
  // The quotient then has at least one digit more than is kept.
  const int places = kDigits + 1 + other.digits() - digits();
  const Wide dividend = Shifted(coefficient_, places);
  const Wide divisor = other.coefficient_;
  return Rounded(is_negative_ != other.is_negative_, dividend / divisor,
                 exponent_ - other.exponent_ - places, dividend % divisor != 0);
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  if (is_negative_ != other.is_negative_) return other.is_negative_ <=> is_negative_;
  const Decimal& a = is_negative_ ? other : *this;
  const Decimal& b = is_negative_ ? *this : other;
  if (a.exponent_ == b.exponent_ || a.coefficient_ == 0 || b.coefficient_ == 0) {
    return a.coefficient_ <=> b.coefficient_;
  }
  const int a_digits = a.digits();
  const int b_digits = b.digits();
  if (const auto order = a.exponent_ + a_digits <=> b.exponent_ + b_digits; std::is_neq(order)) {
    return order;
  }
  return a.coefficient_ * kPowersOfTen[kDigits - a_digits] <=>
         b.coefficient_ * kPowersOfTen[kDigits - b_digits];
}

std::partial_ordering Decimal::CompareWithDouble(double other) const {
  if (!std::isfinite(other)) return 0.0 <=> other;
  return *this <=> FromDoubleUnbounded(other);
}

std::size_t Decimal::EncodedBytes() const {
  const auto high = static_cast<std::uint64_t>(coefficient_ >> 64);
  const auto low = static_cast<std::uint64_t>(coefficient_);
  const std::size_t bits = high != 0 ? 64 + std::bit_width(high) : std::bit_width(low);
  return sizeof(std::int16_t) + (bits + 7) / 8;
}

void Decimal::Encode(char* out) const {
  StoreLittle(out, static_cast<std::int16_t>(exponent_ * 2 + is_negative_));
  std::memcpy(out + sizeof(std::int16_t), &coefficient_, EncodedBytes() - sizeof(std::int16_t));
}

bool Decimal::IsEncoding(std::string_view bytes) {
  if (bytes.size() < sizeof(std::int16_t) ||
      bytes.size() > sizeof(std::int16_t) + sizeof(Coefficient)) {
    return false;
  }
  const Decimal read = Decode(bytes);
  if (read.EncodedBytes() != bytes.size()) return false;
  return read == Decimal() ||
         (read.coefficient_ % 10 != 0 && read.digits() <= kDigits && read.IsInRange());
}

Decimal Decimal::Decode(std::string_view bytes) {
  const auto head = LoadLittle<std::int16_t>(bytes.data());
  Coefficient coefficient = 0;
  std::memcpy(&coefficient, bytes.data() + sizeof head, bytes.size() - sizeof head);
  return {(head & 1) != 0, coefficient, head >> 1};
}

}  // namespace sheaf
