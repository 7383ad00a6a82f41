#include "model/value_codec.h"

#include "model/document.h"

namespace sheaf::codec {
namespace {

using Type = Value::Type;

// By Value::Type.
constexpr Tag kTags[] = {kInt,     kDouble, kFalse, kString,    kBlob,      kTimestamp, kNull,
                         kDecimal, kList,   kMap,   kStringSet, kNumberSet, kBinarySet, kFloats};
static_assert(std::size(kTags) == static_cast<std::size_t>(Type::kFloats) + 1);

std::size_t IntBytes(std::int64_t value) {
  if (value == static_cast<std::int8_t>(value)) return 1;
  if (value == static_cast<std::int16_t>(value)) return 2;
  return value == static_cast<std::int32_t>(value) ? 4 : 8;
}

// Loads the eight bytes that end where the payload does. A branch on its size would often be
// guessed wrong.
std::int64_t LoadInt(std::string_view payload) {
  return LoadLittle<std::int64_t>(payload.data() + payload.size() - 8) >> (64 - 8 * payload.size());
}

}  // namespace

std::size_t PayloadBytes(const Value& value) {
  switch (value.type()) {
    case Type::kInt: return IntBytes(value.as_int());
    case Type::kDouble: return sizeof(double);
    case Type::kNull:
    case Type::kBool: return 0;
    case Type::kTimestamp: return kTimestampBytes;
    case Type::kDecimal: return value.as_decimal().EncodedBytes();
    case Type::kString:
    case Type::kBlob:
    case Type::kList:
    case Type::kMap:
    case Type::kStringSet:
    case Type::kNumberSet:
    case Type::kBinarySet:
    case Type::kFloats: break;
  }
  return value.bytes().size();
}

char* Store(char* out, const Value& value) {
  char* const payload = out + 1;
  *out = static_cast<char>(kTags[static_cast<std::size_t>(value.type())]);
  switch (value.type()) {
    case Type::kInt: StoreLittle(payload, value.as_int()); break;
    case Type::kDouble: StoreLittle(payload, value.as_double()); break;
    case Type::kBool: *out = value.as_bool() ? kTrue : kFalse; break;
    case Type::kTimestamp:
      StoreLittle(payload, value.as_time().seconds);
      StoreLittle(payload + 8, value.as_time().nanos);
      break;
    case Type::kNull: break;
    case Type::kDecimal: value.as_decimal().Encode(payload); break;
    case Type::kString:
    case Type::kBlob:
    case Type::kList:
    case Type::kMap:
    case Type::kStringSet:
    case Type::kNumberSet:
    case Type::kBinarySet:
    case Type::kFloats: value.bytes().copy(payload, value.bytes().size());
  }
  return payload + PayloadBytes(value);
}

bool IsCanonical(std::string_view stored, std::size_t levels) {
  const auto tag = static_cast<std::uint8_t>(stored[0]);
  const std::string_view payload = stored.substr(1);
  if (tag < kNull) {
    return (AllowedInFormat1(tag, payload.size()) & 1) != 0 &&
           (tag != kInt || IntBytes(LoadInt(payload)) == payload.size());
  }
  if (tag == kNull) return payload.empty();
  if (tag == kDecimal) return Decimal::IsEncoding(payload);
  if (tag == kFloats) return payload.size() % sizeof(float) == 0;
  return tag < kFloats && IsWellFormedDocument(Load(stored), levels);
}

Value Load(std::string_view stored) {
  const std::string_view payload(stored.data() + 1, stored.size() - 1);
  switch (stored[0]) {
    case kInt: return Value::Int(LoadInt(payload));
    case kDouble: return Value::Double(LoadLittle<double>(payload.data()));
    case kFalse:
    case kTrue: return Value::Bool(stored[0] == kTrue);
    case kString: return Value::String(payload);
    case kBlob: return Value::Blob(payload);
    case kTimestamp:
      return Value::Time(
          {LoadLittle<std::int64_t>(payload.data()), LoadLittle<std::int32_t>(payload.data() + 8)});
    case kNull: return Value::Null();
    case kDecimal: return Value::Dec(Decimal::Decode(payload));
    default:
      // The tags from kList on are in the order of their types.
      return Value::OfBytes(static_cast<Type>(stored[0] - kList + static_cast<int>(Type::kList)),
                            payload);
  }
}

}  // namespace sheaf::codec
