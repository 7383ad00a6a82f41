#include "model/key_tuple.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdint>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/decimal.h"

namespace sheaf {
namespace {

enum PartTag : char {
  kBlobPart = 1,
  kStringPart,
  kMinusInfinityPart,
  kNegativePart,
  kZeroPart,
  kPositivePart,
  kInfinityPart,
  kTimestampPart,
};

// It follows a zero byte that does not end the part.
constexpr char kNotTheEnd = '\xFF';
constexpr int kPartExponentBias = 0x8000;
constexpr int kLongDigits = 19;
constexpr std::uint64_t kSignBit = 1ULL << 63;

// The magnitude of a number other than zero: 0.<digits> times ten to the `exponent`.
struct Magnitude {
  std::array<char, 40> digits;
  int size = 0;
  int exponent = 0;
};

void AppendBytesOfPart(std::string& out, PartTag tag, std::string_view bytes) {
  out.push_back(tag);
  for (std::size_t at = 0; (at = bytes.find('\0')) != std::string_view::npos;) {
    out.append(bytes.substr(0, at + 1)).push_back(kNotTheEnd);
    bytes.remove_prefix(at + 1);
  }
  out.append(bytes);
}

// `text` is a finite number as "-120", "0.025" or "1.2e+30".
void AppendNumberPart(std::string& out, std::string_view text) {
  const bool is_negative = text.starts_with('-');
  text.remove_prefix(is_negative);
  int exponent = 0;
  if (const std::size_t at = text.find_first_of("eE"); at != std::string_view::npos) {
    std::from_chars(text.begin() + at + 1 + (text[at + 1] == '+'), text.end(), exponent);
    text = text.substr(0, at);
  }
  const std::size_t first = text.find_first_not_of("0.");
  if (first == std::string_view::npos) return out.push_back(kZeroPart);
  const std::size_t point = std::min(text.find('.'), text.size());
  exponent += static_cast<int>(point) - static_cast<int>(first) + (first > point);

  const int flip = is_negative ? 0xFF : 0;
  const auto put = [&](int byte) { out.push_back(static_cast<char>(byte ^ flip)); };
  out.push_back(is_negative ? kNegativePart : kPositivePart);
  put((exponent + kPartExponentBias) >> 8);
  put(exponent + kPartExponentBias);
  int tens = -1;
  for (const char digit : text.substr(first, text.find_last_not_of("0.") + 1 - first)) {
    if (digit == '.') continue;
    if (tens >= 0) put(tens + digit - '0' + 1);
    tens = tens < 0 ? 10 * (digit - '0') : -1;
  }
  if (tens >= 0) put(tens + 1);
  put(0);
}

std::optional<std::string_view> TakeBytesOfPart(std::string_view& bytes, std::string& storage) {
  storage.clear();
  for (std::size_t at = 0; (at = bytes.find('\0')) != std::string_view::npos;) {
    const std::string_view run = bytes.substr(0, at);
    bytes.remove_prefix(at + 1);
    if (!bytes.starts_with(kNotTheEnd)) return storage.empty() ? run : storage.append(run);
    storage.append(run).push_back('\0');
    bytes.remove_prefix(1);
  }
  return std::nullopt;
}

bool TakeMagnitude(std::string_view& bytes, bool is_negative, Magnitude& magnitude) {
  const int flip = is_negative ? 0xFF : 0;
  const auto byte_at = [&](std::size_t at) { return static_cast<std::uint8_t>(bytes[at]) ^ flip; };
  if (bytes.size() < 4) return false;
  magnitude.exponent = (byte_at(0) << 8 | byte_at(1)) - kPartExponentBias;
  for (std::size_t at = 2; at < bytes.size(); ++at) {
    const int pair = byte_at(at) - 1;
    if (pair < 0) {
      bytes.remove_prefix(at + 1);
      if (magnitude.size == 0) return false;
      magnitude.size -= magnitude.digits[magnitude.size - 1] == '0';
      return true;
    }
    if (pair > 99 || magnitude.size == std::ssize(magnitude.digits)) return false;
    magnitude.digits[magnitude.size++] = static_cast<char>('0' + pair / 10);
    magnitude.digits[magnitude.size++] = static_cast<char>('0' + pair % 10);
  }
  return false;
}

std::optional<Value> LongOfMagnitude(const Magnitude& magnitude, bool is_negative) {
  if (magnitude.exponent < magnitude.size || magnitude.exponent > kLongDigits) return std::nullopt;
  std::uint64_t number = 0;
  for (int i = 0; i < magnitude.exponent; ++i) {
    number = 10 * number + (i < magnitude.size ? magnitude.digits[i] - '0' : 0);
  }
  if (number > kSignBit - !is_negative) return std::nullopt;
  return Value::Int(static_cast<std::int64_t>(is_negative ? -number : number));
}

std::optional<Value> TakeNumberPart(std::string_view& bytes, char tag, FieldType type) {
  if (type == FieldType::kDouble && (tag == kInfinityPart || tag == kMinusInfinityPart)) {
    return Value::Double(tag == kInfinityPart ? INFINITY : -INFINITY);
  }
  const bool is_negative = tag == kNegativePart;
  Magnitude magnitude;
  if (tag != kZeroPart &&
      ((!is_negative && tag != kPositivePart) || !TakeMagnitude(bytes, is_negative, magnitude))) {
    return std::nullopt;
  }
  if (type == FieldType::kLong) return LongOfMagnitude(magnitude, is_negative);
  const std::string text =
      fmt::format("{}0.{}0e{}", is_negative ? "-" : "",
                  std::string_view(magnitude.digits.data(), magnitude.size), magnitude.exponent);
  if (type == FieldType::kDecimal) {
    const Result<Decimal> number = Decimal::Parse(text);
    return number ? std::optional(Value::Dec(*number)) : std::nullopt;
  }
  const Result<Value> number = ParseNumber(text);
  return number ? std::optional(*number) : std::nullopt;
}

std::optional<Value> TakeTimestampPart(std::string_view& bytes) {
  ByteReader reader(bytes);
  const auto seconds = static_cast<std::int64_t>(reader.Big64() ^ kSignBit);
  const std::uint32_t nanos = __builtin_bswap32(reader.Little<std::uint32_t>());
  if (!reader.ok() || nanos >= kNanosPerSecond) return std::nullopt;
  bytes = reader.rest();
  return Value::Time({seconds, static_cast<std::int32_t>(nanos)});
}

}  // namespace

void AppendKeyPart(std::string& out, const Value& value) {
  const Value::Type type = value.type();
  char text[kNumberTextBytes];
  if (type == Value::Type::kString || type == Value::Type::kBlob) {
    AppendBytesOfPart(out, type == Value::Type::kString ? kStringPart : kBlobPart, value.bytes());
    out.push_back('\0');
  } else if (type == Value::Type::kInt) {
    AppendNumberPart(out, {text, std::to_chars(text, std::end(text), value.as_int()).ptr});
  } else if (type == Value::Type::kDouble && std::isinf(value.as_double())) {
    out.push_back(value.as_double() > 0 ? kInfinityPart : kMinusInfinityPart);
  } else if (type == Value::Type::kDouble) {
    AppendNumberPart(out, {text, WriteDouble(text, value.as_double())});
  } else if (type == Value::Type::kDecimal) {
    AppendNumberPart(out, value.as_decimal().ToText());
  } else {
    out.push_back(kTimestampPart);
    AppendBig64(out, static_cast<std::uint64_t>(value.as_time().seconds) ^ kSignBit);
    AppendLittle(out, __builtin_bswap32(value.as_time().nanos));
  }
}

void AppendKeyPrefix(std::string& out, std::string_view prefix) {
  AppendBytesOfPart(out, kStringPart, prefix);
}

char* WriteDigitsOfPart(char* out, std::string_view part) {
  static_assert(kLongDigits + 1 <= kNumberTextBytes);
  if (part.size() < 5 || part.front() != kPositivePart || part.back() != 0) return nullptr;
  const auto byte_at = [&](std::size_t at) -> unsigned {
    return static_cast<std::uint8_t>(part[at]);
  };
  const unsigned digits = (byte_at(1) << 8 | byte_at(2)) - kPartExponentBias;
  const std::size_t pairs = part.size() - 4;
  if (digits > kLongDigits || 2 * pairs > digits + 1) return nullptr;
  std::fill_n(out, kLongDigits, '0');
  for (std::size_t i = 0; i < pairs; ++i) {
    const unsigned pair = byte_at(3 + i) - 1;
    if (pair > 99) return nullptr;
    out[2 * i] = static_cast<char>('0' + pair / 10);
    out[2 * i + 1] = static_cast<char>('0' + pair % 10);
  }
  return out + digits;
}

std::optional<Value> TakeKeyPart(std::string_view& bytes, FieldType type, std::string& storage) {
  if (bytes.empty()) return std::nullopt;
  const char tag = bytes.front();
  bytes.remove_prefix(1);
  if (IsNumber(type)) return TakeNumberPart(bytes, tag, type);
  if (type == FieldType::kTimestamp) {
    return tag == kTimestampPart ? TakeTimestampPart(bytes) : std::nullopt;
  }
  if (tag != (type == FieldType::kBinary ? kBlobPart : kStringPart)) return std::nullopt;
  const std::optional<std::string_view> content = TakeBytesOfPart(bytes, storage);
  if (!content) return std::nullopt;
  return tag == kBlobPart ? Value::Blob(*content) : Value::String(*content);
}

}  // namespace sheaf
