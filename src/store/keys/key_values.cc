#include "store/keys/key_values.h"

#include <absl/strings/ascii.h>
#include <absl/time/time.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "model/key_tuple.h"
#include "store/keys/spelling.h"

namespace sheaf::store {
namespace {

using ValueType = Value::Type;

// A name spells a year with four digits.
constexpr std::int64_t kFirstKeySecond = -62'167'219'200;
constexpr std::int64_t kLastKeySecond = 253'402'300'799;

std::optional<Value> ParseIsoTime(std::string text) {
  constexpr std::size_t kDateBytes = 10;
  if (text.size() > kDateBytes && text[kDateBytes] == ' ') text[kDateBytes] = 'T';
  for (const char* const format : {"%E4Y-%m-%d%ET%H:%M:%E*S%Ez", "%E4Y-%m-%d%ET%H:%M:%E*S",
                                   "%E4Y-%m-%d%ET%H:%M%Ez", "%E4Y-%m-%d%ET%H:%M", "%E4Y-%m-%d"}) {
    absl::Time time;
    if (!absl::ParseTime(format, text, &time, nullptr)) continue;
    const timespec parts = absl::ToTimespec(time);
    return Value::Time({parts.tv_sec, static_cast<std::int32_t>(parts.tv_nsec)});
  }
  return std::nullopt;
}

std::optional<Value> ParsePlainKey(std::string_view text, FieldType type) {
  if (type == FieldType::kBinary) return Value::Blob(text);
  if (std::optional<Value> value = ParseSpelled(text, type)) return value;
  if (type == FieldType::kLong) return ParseSpelled(text, FieldType::kDecimal);
  if (type != FieldType::kTimestamp) return std::nullopt;
  if (const Result<Timestamp> time = ParseTimestamp(text)) return Value::Time(*time);
  return ParseIsoTime(std::string(text));
}

// The encoding of keys is one for all numbers, and so tells whether a conversion is exact.
std::optional<Value> AsNumberType(const Value& value, FieldType type) {
  if (value.type() == ValueType::kDouble && std::isnan(value.as_double())) return std::nullopt;
  if (value.type() == ValueType::kInt && type == FieldType::kLong) return value;
  if (type == FieldType::kDecimal) {
    if (value.type() == ValueType::kDecimal) return value;
    if (value.type() == ValueType::kInt) return Value::Dec(Decimal::FromInt(value.as_int()));
  }
  if (!value.is_number()) return std::nullopt;
  std::string given, kept;
  AppendKeyPart(given, value);
  std::string_view rest = given;
  const std::optional<Value> converted = TakeKeyPart(rest, type, kept);
  if (converted) AppendKeyPart(kept, *converted);
  return kept == given ? converted : std::nullopt;
}

bool StartsEscape(std::string_view text) {
  return text.size() >= 3 && text[0] == '%' && absl::ascii_isxdigit(text[1]) &&
         absl::ascii_isxdigit(text[2]);
}

// The bytes that stand for themselves wherever they are.
constexpr auto kPlainInNames = [] {
  std::array<bool, 256> plain{};
  for (int byte = ' '; byte < 0x80; ++byte) plain[byte] = byte != '/' && byte != '%';
  plain['\t'] = plain['\n'] = plain['\r'] = true;
  return plain;
}();

}  // namespace

std::optional<Value> AsKeyType(const Value& value, FieldType type) {
  const bool is_text = value.type() == ValueType::kString;
  const std::optional<Value> typed = is_text ? ParsePlainKey(value.bytes(), type) : value;
  if (!typed) return std::nullopt;
  if (IsNumber(type)) return AsNumberType(*typed, type);
  if (type == FieldType::kTimestamp) {
    const bool fits = typed->type() == ValueType::kTimestamp &&
                      typed->as_time().seconds >= kFirstKeySecond &&
                      typed->as_time().seconds <= kLastKeySecond;
    return fits ? typed : std::nullopt;
  }
  const ValueType wanted = type == FieldType::kBinary    ? ValueType::kBlob
                           : type == FieldType::kBoolean ? ValueType::kBool
                                                         : ValueType::kString;
  return typed->type() == wanted ? typed : std::nullopt;
}

Result<Value> AsValueOf(const KeyColumn& column, const Value& value) {
  if (const std::optional<Value> converted = AsKeyType(value, column.type)) {
    return *converted;
  }
  return Invalid("the column {} has the type {}, which cannot hold {}; give a {}{}",
                 Quote(column.name), NameOf(column.type), DescribeKey(value), NameOf(column.type),
                 column.type == FieldType::kTimestamp ? " of the years 0 to 9999" : "");
}

void AppendPlainKey(std::string& out, const Value& value) {
  if (value.type() == ValueType::kBlob) {
    out.append(value.bytes());
  } else {
    // Python's spelling keeps every digit of a double, and that of Frames every digit of a time.
    AppendKeyText(out, value,
                  value.type() == ValueType::kDouble ? Spelling::kPython : Spelling::kFrames);
  }
}

std::string DescribeKey(const Value& value) {
  std::string text;
  AppendPlainKey(text, value);
  if (value.type() == ValueType::kString || value.type() == ValueType::kBlob) return Quote(text);
  return text.empty() ? fmt::format("a value of type {}", TypeName(value.type())) : text;
}

void AppendEscaped(std::string& out, std::string_view text, char separator) {
  const auto is_plain = [separator](char c) {
    return kPlainInNames[static_cast<std::uint8_t>(c)] && c != separator;
  };
  if (std::ranges::all_of(text, is_plain)) {
    out.append(text);
    return;
  }
  const bool is_utf8 = IsUtf8(text);
  for (std::size_t noncharacter_end = 0, i = 0; i < text.size(); ++i) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("\xEF\xBF\xBE") || rest.starts_with("\xEF\xBF\xBF")) {
      noncharacter_end = i + 3;
    }
    const auto byte = static_cast<std::uint8_t>(text[i]);
    if (is_plain(text[i]) || (byte == '%' && !StartsEscape(rest)) ||
        (byte >= 0x80 && is_utf8 && i >= noncharacter_end)) {
      out.push_back(text[i]);
    } else {
      fmt::format_to(std::back_inserter(out), "%{:02X}", byte);
    }
  }
}

std::string_view Unescaped(std::string_view text, std::string& storage) {
  if (text.find('%') == std::string_view::npos) return text;
  storage.clear();
  while (!text.empty()) {
    auto byte = static_cast<std::uint8_t>(text.front());
    const bool is_escape = StartsEscape(text);
    if (is_escape) std::from_chars(text.begin() + 1, text.begin() + 3, byte, 16);
    storage.push_back(static_cast<char>(byte));
    text.remove_prefix(is_escape ? 3 : 1);
  }
  return storage;
}

}  // namespace sheaf::store
