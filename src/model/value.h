#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf {

struct Timestamp {
  std::int64_t seconds = 0;
  std::int32_t nanos = 0;  // 0 to 999,999,999, also before 1970.

  auto operator<=>(const Timestamp&) const = default;
};

// An attribute's value. A string or blob only refers to bytes that someone else keeps alive.
class Value {
 public:
  enum class Type : std::uint8_t { kInt, kDouble, kBool, kString, kBlob, kTimestamp };

  Value() = default;
  static Value Int(std::int64_t value) { return {Type::kInt, value}; }
  static Value Double(double value) { return {Type::kDouble, std::bit_cast<std::int64_t>(value)}; }
  static Value Bool(bool value) { return {Type::kBool, value}; }
  static Value String(std::string_view text) { return {Type::kString, text}; }
  static Value Blob(std::string_view bytes) { return {Type::kBlob, bytes}; }
  static Value Time(Timestamp time) { return {Type::kTimestamp, time.seconds, time.nanos}; }

  Type type() const { return type_; }

  // Each requires the matching type; `bytes` serves strings and blobs.
  std::int64_t as_int() const { return number_; }
  double as_double() const { return std::bit_cast<double>(number_); }
  bool as_bool() const { return number_ != 0; }
  Timestamp as_time() const { return {number_, nanos_}; }
  std::string_view bytes() const { return {data_, static_cast<std::size_t>(number_)}; }

  // The same type and the same bits: 2 differs from 2.0, and a NaN equals itself.
  bool operator==(const Value& other) const;

 private:
  Value(Type type, std::int64_t number, std::int32_t nanos = 0)
      : number_(number), nanos_(nanos), type_(type) {}
  Value(Type type, std::string_view bytes)
      : number_(static_cast<std::int64_t>(bytes.size())), data_(bytes.data()), type_(type) {}

  std::int64_t number_ = 0;
  const char* data_ = nullptr;
  std::int32_t nanos_ = 0;
  Type type_ = Type::kInt;
};

// "int", "double", "bool", "string", "blob" or "timestamp".
std::string_view TypeName(Value::Type type);

// Digits alone give an int. A fraction, an exponent, or inf, infinity or nan give a double.
Result<Value> ParseNumber(std::string_view text);

// The shortest text that reads back the same, and reads back as a double: "2.0", "1e-07", "nan".
void AppendDouble(std::string& out, double value);
// The same, into room for kNumberTextBytes. Returns the end of the text.
char* WriteDouble(char* out, double value);
inline constexpr std::size_t kNumberTextBytes = 32;

// "<seconds>:<nanoseconds>".
Result<Timestamp> ParseTimestamp(std::string_view text);
void AppendTimestamp(std::string& out, Timestamp time);

}  // namespace sheaf
