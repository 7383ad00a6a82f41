#include "store/keys/spelling.h"

#include <absl/container/inlined_vector.h>
#include <absl/time/civil_time.h>
#include <fmt/format.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>

#include "base/text.h"
#include "model/decimal.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kFramesZone = " +0000 UTC";
constexpr std::string_view kPythonZone = "+00:00";
constexpr std::size_t kNanoDigits = 9;

bool IsPython(Spelling spelling) {
  return spelling == Spelling::kPython || spelling == Spelling::kPythonUtc;
}

template <typename... Format>
void AppendChars(std::string& out, double value, Format... format) {
  char text[320];  // The largest double has 309 digits.
  out.append(text, std::to_chars(text, std::end(text), value, format...).ptr - text);
}

std::string_view GoNonFinite(double value) {
  return std::isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf";
}

// Leaves the first digit after the point.
void CutTrailingZeros(std::string& out) {
  while (out.back() == '0' && out[out.size() - 2] != '.') out.pop_back();
}

void AppendTime(std::string& out, Timestamp time, Spelling spelling) {
  const absl::CivilSecond at = absl::CivilSecond(1970) + time.seconds;
  const auto to = std::back_inserter(out);
  fmt::format_to(to, "{:04}-{:02}-{:02} {:02}:{:02}:{:02}", at.year(), at.month(), at.day(),
                 at.hour(), at.minute(), at.second());
  if (IsPython(spelling)) {
    if (time.nanos >= 1000) fmt::format_to(to, ".{:06}", time.nanos / 1000);
    if (spelling == Spelling::kPythonUtc) out.append(kPythonZone);
    return;
  }
  if (time.nanos != 0) {
    fmt::format_to(to, ".{:09}", time.nanos);
    CutTrailingZeros(out);
  }
  out.append(kFramesZone);
}

std::optional<Value> ParseTime(std::string_view text) {
  for (const std::string_view zone : {kFramesZone, kPythonZone}) {
    if (text.ends_with(zone)) text.remove_suffix(zone.size());
  }
  std::string whole(TakeUntil(text, '.'));
  std::ranges::replace(whole, ' ', 'T');
  absl::CivilSecond at;
  if (text.size() > kNanoDigits || !absl::ParseCivilTime(whole, &at)) return std::nullopt;
  const auto nanos = ParseInt(std::string(text).append(kNanoDigits - text.size(), '0'));
  if (!nanos || *nanos < 0 || at.year() < 0 || at.year() > 9999) return std::nullopt;
  return Value::Time({at - absl::CivilSecond(1970), static_cast<std::int32_t>(*nanos)});
}

std::optional<Value> ParseDouble(std::string_view text) {
  if (text == "+Inf") text.remove_prefix(1);
  double number = 0;
  const auto parsed = std::from_chars(text.begin(), text.end(), number);
  if (parsed.ec != std::errc() || parsed.ptr != text.end()) return std::nullopt;
  return Value::Double(number);
}

void AppendFramesDouble(std::string& out, double value) {
  if (!std::isfinite(value)) {
    out.append(GoNonFinite(value));
    return;
  }
  AppendChars(out, value, std::chars_format::fixed, 6);
  CutTrailingZeros(out);
}

}  // namespace

std::string_view NameOf(Spelling spelling) {
  constexpr std::string_view kNames[] = {"", "frames", "python", "python-utc", "mixed"};
  return kNames[static_cast<std::size_t>(spelling)];
}

void AppendKeyText(std::string& out, const Value& value, Spelling spelling) {
  const Value::Type type = value.type();
  if (type == Value::Type::kString) {
    out.append(value.bytes());
  } else if (type == Value::Type::kInt) {
    AppendInt(out, value.as_int());
  } else if (type == Value::Type::kBool) {
    out.append(value.as_bool() ? "True" : "False");
  } else if (type == Value::Type::kTimestamp) {
    AppendTime(out, value.as_time(), spelling);
  } else if (type == Value::Type::kDecimal) {
    out.append(value.as_decimal().ToText());
  } else if (type == Value::Type::kDouble) {
    (IsPython(spelling) ? AppendDouble : AppendFramesDouble)(out, value.as_double());
  }
}

void AppendPartitionText(std::string& out, const std::optional<Value>& value) {
  if (!value) {
    out.append("null");
  } else if (value->type() == Value::Type::kString) {
    for (const char c : value->bytes()) {
      if (c == '/' || c == '\0') {
        out.append(c == '/' ? "%2F" : "%00");
      } else {
        out.push_back(c);
      }
    }
  } else if (value->type() == Value::Type::kBool) {
    out.append(value->as_bool() ? "true" : "false");
  } else if (value->type() == Value::Type::kDouble && std::isfinite(value->as_double())) {
    const double size = std::abs(value->as_double());
    const bool plain = size == 0 || (size >= 1e-4 && size < 1e6);
    AppendChars(out, value->as_double(),
                plain ? std::chars_format::fixed : std::chars_format::scientific);
  } else {
    AppendKeyText(out, *value, Spelling::kFrames);
  }
}

std::optional<Value> ParseSpelled(std::string_view text, FieldType type) {
  switch (type) {
    case FieldType::kString:
    case FieldType::kDate: return Value::String(text);
    case FieldType::kDouble: return ParseDouble(text);
    case FieldType::kTimestamp: return ParseTime(text);
    case FieldType::kLong:
      if (const auto number = ParseInt(text)) return Value::Int(*number);
      break;
    case FieldType::kDecimal:
      if (const auto number = Decimal::Parse(text)) return Value::Dec(*number);
      break;
    case FieldType::kBoolean:
      if (text == "True" || text == "true") return Value::Bool(true);
      if (text == "False" || text == "false") return Value::Bool(false);
      break;
    case FieldType::kBinary:
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray:
    case FieldType::kJson:
    case FieldType::kNull: break;
  }
  return std::nullopt;
}

bool IsSpelled(const Value& value, std::string_view text) {
  if (value.type() == Value::Type::kString) return value.bytes() == text;
  if (value.type() == Value::Type::kInt) {
    char digits[kNumberTextBytes];
    return text ==
           std::string_view(digits, std::to_chars(digits, std::end(digits), value.as_int()).ptr);
  }
  std::string spelled;
  for (const Spelling spelling : {Spelling::kFrames, Spelling::kPython, Spelling::kPythonUtc}) {
    spelled.clear();
    AppendKeyText(spelled, value, spelling);
    if (spelled.empty() || spelled == text) return !spelled.empty();
  }
  spelled.clear();
  AppendPartitionText(spelled, value);
  return spelled == text;
}

std::uint64_t BucketHash(std::string_view sorting_text) {
  // V3IO's Spark writer hashes a Java string, which is UTF-16.
  absl::InlinedVector<char16_t, 256> units;
  for (std::size_t i = 0; i < sorting_text.size();) {
    const auto lead = static_cast<unsigned char>(sorting_text[i++]);
    const int ones = std::countl_one(lead);
    char32_t code = lead & (0x7F >> ones);
    for (int n = 1; n < ones && i < sorting_text.size(); ++n) {
      code = code << 6 | (sorting_text[i++] & 0x3F);
    }
    if (code > 0xFFFF) {
      units.push_back(0xD800 + ((code - 0x10000) >> 10));
      code = 0xDC00 + (code & 0x3FF);
    }
    units.push_back(static_cast<char16_t>(code));
  }
  const std::uint64_t hash = XXH64(units.data(), units.size() * sizeof(char16_t), 0);
  return static_cast<std::int64_t>(hash) < 0 ? -hash : hash;
}

std::uint32_t BucketOf(std::string_view sorting_text, std::uint32_t buckets) {
  return BucketHash(sorting_text) % buckets;
}

}  // namespace sheaf::store
