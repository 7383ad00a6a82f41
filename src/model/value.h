#pragma once

#include <bit>
#include <compare>
#include <cstdint>
#include <forward_list>
#include <string>
#include <string_view>

#include "base/result.h"
#include "model/decimal.h"

namespace sheaf {

struct Timestamp {
  std::int64_t seconds = 0;
  std::int32_t nanos = 0;  // 0 to 999,999,999, also before 1970.

  auto operator<=>(const Timestamp&) const = default;
};

// An attribute's value. One that has bytes only refers to them, and someone else keeps them alive.
class Value {
 public:
  enum class Type : std::uint8_t {
    kInt,
    kDouble,
    kBool,
    kString,
    kBlob,
    kTimestamp,
    // V3IO lacks those from here on.
    kNull,
    kDecimal,
    kList,  // model/document.h reads and builds these five.
    kMap,
    kStringSet,
    kNumberSet,
    kBinarySet,
    kFloats,  // Packed little-endian 32-bit floats; see model/array.h.
  };

  Value() = default;
  static Value Int(std::int64_t value) { return {Type::kInt, value}; }
  static Value Double(double value) { return {Type::kDouble, std::bit_cast<std::int64_t>(value)}; }
  static Value Bool(bool value) { return {Type::kBool, value}; }
  static Value String(std::string_view text) { return {Type::kString, text}; }
  static Value Blob(std::string_view bytes) { return {Type::kBlob, bytes}; }
  static Value Time(Timestamp time) { return {Type::kTimestamp, time.seconds, time.nanos}; }
  static Value Null() { return {Type::kNull, 0}; }
  static Value Dec(const Decimal& decimal) {
    Value value(Type::kDecimal, static_cast<std::int64_t>(decimal.coefficient()),
                decimal.exponent() * 2 + decimal.is_negative());
    value.data_ =
        std::bit_cast<const char*>(static_cast<std::uint64_t>(decimal.coefficient() >> 64));
    return value;
  }
  static Value Floats(std::string_view packed) { return {Type::kFloats, packed}; }
  // `bytes` are those of a well-formed value of that type, or a copy of them.
  static Value OfBytes(Type type, std::string_view bytes) { return {type, bytes}; }

  Type type() const { return type_; }
  bool is_null() const { return type_ == Type::kNull; }
  bool is_number() const { return type_ <= Type::kDouble || type_ == Type::kDecimal; }
  bool is_set() const { return type_ >= Type::kStringSet && type_ <= Type::kBinarySet; }
  // A list, a map or a set.
  bool is_document() const { return type_ >= Type::kList && type_ <= Type::kBinarySet; }
  // A string, a blob, a document or floats.
  bool has_bytes() const {
    return type_ == Type::kString || type_ == Type::kBlob || type_ >= Type::kList;
  }

  // Each requires the matching type, and `bytes` requires has_bytes().
  std::int64_t as_int() const { return number_; }
  double as_double() const { return std::bit_cast<double>(number_); }
  bool as_bool() const { return number_ != 0; }
  Timestamp as_time() const { return {number_, nanos_}; }
  Decimal as_decimal() const {
    const Decimal::Coefficient high = std::bit_cast<std::uint64_t>(data_);
    return {(nanos_ & 1) != 0, high << 64 | static_cast<std::uint64_t>(number_), nanos_ >> 1};
  }
  std::string_view bytes() const { return {data_, static_cast<std::size_t>(number_)}; }

  // The same type and the same bits: 2 differs from 2.0, and a NaN equals itself.
  bool operator==(const Value& other) const;

 private:
  Value(Type type, std::int64_t number, std::int32_t nanos = 0)
      : number_(number), nanos_(nanos), type_(type) {}
  Value(Type type, std::string_view bytes)
      : number_(static_cast<std::int64_t>(bytes.size())), data_(bytes.data()), type_(type) {}

  // A decimal's coefficient lies in the first two, and its exponent and sign in the third.
  std::int64_t number_ = 0;
  const char* data_ = nullptr;
  std::int32_t nanos_ = 0;
  Type type_ = Type::kInt;
};

// An item's attribute, or a map's entry.
struct Attribute {
  std::string_view name;
  Value value;

  bool operator==(const Attribute&) const = default;
};

// Keeps bytes alive for the Values that refer to them.
using BlobStore = std::forward_list<std::string>;

// The same value, with its bytes, if it has any, copied to `blobs`.
Value Retain(const Value& value, BlobStore& blobs);

// "int", "double", "bool", "string", "blob", "timestamp", "null", "decimal", "list", "map",
// "string set", "number set", "binary set" or "float array".
std::string_view TypeName(Value::Type type);

// Decodes base64 into `bytes`, to which the result refers.
Result<Value> ParseBlob(std::string_view base64, std::string& bytes);

// Digits alone give an int. A fraction, an exponent, or inf, infinity or nan give a double.
Result<Value> ParseNumber(std::string_view text);

// The shortest text that reads back the same, and reads back as a double: "2.0", "1e-07", "nan".
void AppendDouble(std::string& out, double value);
// The same, into room for kNumberTextBytes. Returns the end of the text.
char* WriteDouble(char* out, double value);
inline constexpr std::size_t kNumberTextBytes = 32;
// The shortest text that reads back as the same 32-bit float, in the same style.
void AppendFloat(std::string& out, float value);

// "<seconds>:<nanoseconds>".
Result<Timestamp> ParseTimestamp(std::string_view text);
void AppendTimestamp(std::string& out, Timestamp time);

}  // namespace sheaf
