#include "model/value.h"

#include <fmt/compile.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <concepts>

#include "base/clock.h"
#include "base/text.h"

namespace sheaf {
namespace {

char* WriteShortest(char* out, std::floating_point auto value) {
  if (std::isnan(value)) return std::copy_n("nan", 3, out);  // Never "-nan", which Go cannot parse.
  char* const end = fmt::format_to(out, FMT_COMPILE("{}"), value);
  const auto marks_a_double = [](char c) { return c == '.' || c == 'e' || c == 'n'; };
  return std::any_of(out, end, marks_a_double) ? end : std::copy_n(".0", 2, end);
}

}  // namespace

bool Value::operator==(const Value& other) const {
  if (type_ != other.type_) return false;
  if (has_bytes()) return bytes() == other.bytes();
  return number_ == other.number_ && data_ == other.data_ && nanos_ == other.nanos_;
}

Value Retain(const Value& value, BlobStore& blobs) {
  if (!value.has_bytes()) return value;
  return Value::OfBytes(value.type(), blobs.emplace_front(value.bytes()));
}

std::string_view TypeName(Value::Type type) {
  constexpr std::string_view kNames[] = {
      "int",     "double", "bool", "string",     "blob",       "timestamp",  "null",
      "decimal", "list",   "map",  "string set", "number set", "binary set", "float array"};
  static_assert(std::size(kNames) == static_cast<std::size_t>(Value::Type::kFloats) + 1);
  return kNames[static_cast<std::size_t>(type)];
}

Result<Value> ParseBlob(std::string_view base64, std::string& bytes) {
  if (DecodeBase64(base64, bytes)) return Value::Blob(bytes);
  return Invalid("{} is not padded base64 without line breaks", Quote(base64));
}

Result<Value> ParseNumber(std::string_view text) {
  const char* const end = text.data() + text.size();
  std::int64_t integer = 0;
  if (const auto parsed = std::from_chars(text.data(), end, integer);
      parsed.ptr == end && !text.empty()) {
    if (parsed.ec == std::errc()) return Value::Int(integer);
    return Invalid("{} does not fit a 64-bit integer; write it as a double, a decimal or a string",
                   Quote(text));
  }
  // Go writes infinity as "+Inf", and from_chars takes no plus sign.
  const bool has_plus = text.starts_with("+i") || text.starts_with("+I");
  double number = 0;
  const auto parsed = std::from_chars(text.data() + has_plus, end, number);
  if (parsed.ptr != end || parsed.ec == std::errc::invalid_argument || text.ends_with(')')) {
    return Invalid("{} is not a number; write one like 12, -0.5 or 1e-07", Quote(text));
  }
  if (parsed.ec != std::errc()) return Invalid("{} is outside the range of a double", Quote(text));
  return Value::Double(number);
}

char* WriteDouble(char* out, double value) { return WriteShortest(out, value); }

void AppendDouble(std::string& out, double value) {
  char buffer[kNumberTextBytes];
  out.append(buffer, WriteDouble(buffer, value) - buffer);
}

void AppendFloat(std::string& out, float value) {
  char buffer[kNumberTextBytes];
  out.append(buffer, WriteShortest(buffer, value) - buffer);
}

Result<Timestamp> ParseTimestamp(std::string_view text) {
  std::string_view rest = text;
  const auto seconds = ParseInt(TakeUntil(rest, ':'));
  const auto nanos = ParseInt(rest);
  if (!seconds || !nanos || *nanos < 0 || *nanos >= kNanosPerSecond) {
    return Invalid("{} is not a timestamp; write <seconds>:<nanoseconds from 0 to 999999999>",
                   Quote(text));
  }
  return Timestamp{*seconds, static_cast<std::int32_t>(*nanos)};
}

void AppendTimestamp(std::string& out, Timestamp time) {
  AppendInt(out, time.seconds);
  out.push_back(':');
  AppendInt(out, time.nanos);
}

}  // namespace sheaf
