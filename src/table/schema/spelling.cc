#include "table/schema/spelling.h"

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
#include "model/plain_json.h"
#include "store/keys/names.h"

namespace sheaf::table {
namespace {

constexpr std::string_view kFramesZone = " +0000 UTC";
constexpr std::size_t kNanoDigits = 9;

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
  if (spelling == Spelling::kPython) {
    if (time.nanos >= 1000) fmt::format_to(to, ".{:06}", time.nanos / 1000);
    return;
  }
  if (time.nanos != 0) {
    fmt::format_to(to, ".{:09}", time.nanos);
    CutTrailingZeros(out);
  }
  out.append(kFramesZone);
}

std::optional<Value> ParseTime(std::string_view text) {
  for (const std::string_view zone : {kFramesZone, std::string_view("+00:00")}) {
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

}  // namespace

void AppendKeyText(std::string& out, const Value& value, Spelling spelling) {
  switch (value.type()) {
    case Value::Type::kString:
    case Value::Type::kBlob: out.append(value.bytes()); break;
    case Value::Type::kInt: AppendInt(out, value.as_int()); break;
    case Value::Type::kBool: out.append(value.as_bool() ? "True" : "False"); break;
    case Value::Type::kTimestamp: AppendTime(out, value.as_time(), spelling); break;
    case Value::Type::kNull:
    case Value::Type::kDecimal:
    case Value::Type::kList:
    case Value::Type::kMap:
    case Value::Type::kStringSet:
    case Value::Type::kNumberSet:
    case Value::Type::kBinarySet:
    case Value::Type::kFloats: AppendPlainJson(out, value, Marks::kNone); break;
    case Value::Type::kDouble:
      if (spelling == Spelling::kPython) {
        AppendDouble(out, value.as_double());
      } else if (!std::isfinite(value.as_double())) {
        out.append(GoNonFinite(value.as_double()));
      } else {
        AppendChars(out, value.as_double(), std::chars_format::fixed, 6);
        CutTrailingZeros(out);
      }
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
    case FieldType::kDate:
    case FieldType::kString: return Value::String(text);
    case FieldType::kDouble: return ParseDouble(text);
    case FieldType::kTimestamp: return ParseTime(text);
    case FieldType::kLong:
      if (const auto number = ParseInt(text)) return Value::Int(*number);
      break;
    case FieldType::kBoolean:
      if (text == "True" || text == "true") return Value::Bool(true);
      if (text == "False" || text == "false") return Value::Bool(false);
      break;
    case FieldType::kDecimal:
    case FieldType::kBinary:
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray:
    case FieldType::kJson:
    case FieldType::kNull: break;
  }
  return std::nullopt;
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

KeyValues KeysInName(std::string_view name, const Schema& schema) {
  const auto type_of = [&](std::string_view key) {
    const Field* const field = schema.Find(key);
    return field != nullptr ? field->type : FieldType::kString;
  };
  const FieldType key_type = type_of(schema.key);
  if (schema.sorting_key.empty()) return {ParseSpelled(name, key_type)};

  // A double's own period is not the one between the keys.
  store::NameParts parts = store::SplitName(name);
  if (key_type == FieldType::kDouble) {
    const store::NameParts later = store::SplitName(name, parts.sharding_key.size() + 1);
    if (later.sorting_key) parts = later;
  }
  if (!parts.sorting_key) return {ParseSpelled(name, key_type)};
  std::string_view key = parts.sharding_key;
  const std::string_view sorting = *parts.sorting_key;
  if (schema.buckets != 0) {
    const std::string suffix = fmt::format("_{}", BucketOf(sorting, schema.buckets));
    if (key.ends_with(suffix)) key.remove_suffix(suffix.size());
  }
  return {ParseSpelled(key, key_type), ParseSpelled(sorting, type_of(schema.sorting_key))};
}

}  // namespace sheaf::table
