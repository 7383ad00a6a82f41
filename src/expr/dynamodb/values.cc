#include "expr/dynamodb/values.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "base/text.h"
#include "expr/dynamodb/attribute_names.h"
#include "model/array.h"
#include "model/document.h"
#include "model/numbers.h"

namespace sheaf::dynamodb {
namespace {

// In the order of DataType.
constexpr std::string_view kTypeCodes[] = {"S", "N", "B",  "BOOL", "NULL",
                                           "L", "M", "SS", "NS",   "BS"};
constexpr std::size_t kDocumentOverhead = 3;

Value CanonicalOfDouble(double number) {
  if (!std::isfinite(number)) return Value::Null();
  const Result<Decimal> exact = Decimal::FromDouble(number);
  return exact ? NumberOf(*exact) : Value::Double(number);
}

// A float counts as its own shortest text, and not as that of the double that equals it.
Value ElementOf(const ArrayView& array, std::size_t index) {
  if (array.element_type() != ElementType::kFloat) return array[index];
  std::string text;
  AppendFloat(text, array.FloatAt(index));
  return ParseNumber(text).value_or(Value::Null());
}

Value ListOf(const ArrayView& array, BlobStore& blobs) {
  DocumentBuilder list(Value::Type::kList);
  for (std::size_t i = 0; i < array.size(); ++i) list.Add(ElementOf(array, i));
  // Only an array of millions is too large for a list.
  return list.Finish(blobs.emplace_front()).value_or(Value::Null());
}

std::size_t SizeOfDigits(int digits, int exponent, bool is_negative) {
  const int whole = std::clamp(digits + exponent, 0, digits);
  return 1 + (whole + 1) / 2 + (digits - whole + 1) / 2 + is_negative;
}

std::size_t SizeOfInt(std::int64_t number) {
  if (number == 0) return 1;
  auto magnitude = static_cast<std::uint64_t>(number);
  if (number < 0) magnitude = -magnitude;
  while (magnitude % 10 == 0) magnitude /= 10;
  std::size_t size = 1 + (number < 0);
  for (; magnitude != 0; magnitude /= 100) ++size;
  return size;
}

std::size_t SizeOfDocument(const Value& document) {
  std::size_t size = document.is_set() ? 0 : kDocumentOverhead + EntryTable(document).size();
  if (document.type() == Value::Type::kMap) {
    for (const auto [key, value] : MapView(document)) size += key.size() + SizeOf(value);
    return size;
  }
  const bool holds_binaries = document.type() == Value::Type::kBinarySet;
  for (const Value element : ListView(document)) {
    size += holds_binaries ? element.bytes().size() : SizeOf(element);
  }
  return size;
}

std::size_t SizeOfArray(const ArrayView& array) {
  std::size_t size = kDocumentOverhead + array.size();
  for (std::size_t i = 0; i < array.size(); ++i) size += SizeOf(ElementOf(array, i));
  return size;
}

bool HaveEqualEntries(const Value& a, const Value& b) {
  const std::size_t count = EntryTable(a).size();
  if (count != EntryTable(b).size()) return false;
  for (std::size_t i = 0; i < count; ++i) {
    if (a.type() == Value::Type::kList) {
      if (!AreEqual(ListView(a)[i], ListView(b)[i])) return false;
      continue;
    }
    const Attribute one = MapView(a)[i];
    const Attribute other = MapView(b)[i];
    if (one.name != other.name || !AreEqual(one.value, other.value)) return false;
  }
  return true;
}

// An empty list or map is a level by itself, and any other has its contents on the next.
std::size_t DepthOf(const Value& value) {
  std::size_t deepest = 0;
  if (value.type() == Value::Type::kMap) {
    for (const auto [key, inner] : MapView(value)) deepest = std::max(deepest, DepthOf(inner));
  } else if (value.type() == Value::Type::kList) {
    for (const Value inner : ListView(value)) deepest = std::max(deepest, DepthOf(inner));
  }
  return deepest + 1;
}

}  // namespace

DataType DataTypeOf(const Value& value) {
  using enum Value::Type;
  switch (value.type()) {
    case kString: return DataType::kS;
    case kDouble: return std::isfinite(value.as_double()) ? DataType::kN : DataType::kNull;
    case kInt:
    case kDecimal:
    case kTimestamp: return DataType::kN;
    case kBlob: return ArrayView::Of(value) ? DataType::kL : DataType::kB;
    case kBool: return DataType::kBool;
    case kList:
    case kFloats: return DataType::kL;
    case kMap: return DataType::kM;
    case kStringSet: return DataType::kSs;
    case kNumberSet: return DataType::kNs;
    case kBinarySet: return DataType::kBs;
    case kNull: break;
  }
  return DataType::kNull;
}

std::string_view CodeOf(DataType type) { return kTypeCodes[static_cast<std::size_t>(type)]; }

std::optional<DataType> FindDataType(std::string_view code) {
  const auto* const found = std::ranges::find(kTypeCodes, code);
  if (found == std::end(kTypeCodes)) return std::nullopt;
  return static_cast<DataType>(found - kTypeCodes);
}

Value Canonical(const Value& value, BlobStore& blobs) {
  using enum Value::Type;
  if (value.type() == kDouble) return CanonicalOfDouble(value.as_double());
  if (value.type() == kTimestamp) {
    const Timestamp time = value.as_time();
    return NumberOf(
        *Decimal::FromScaled(__int128_t{time.seconds} * kNanosPerSecond + time.nanos, 9));
  }
  if (value.type() != kBlob && value.type() != kFloats) return value;
  const std::optional<ArrayView> array = ArrayView::Of(value);
  return array ? ListOf(*array, blobs) : value;
}

Value NumberOf(const Decimal& number) {
  const std::optional<std::int64_t> whole = number.ToInt();
  return whole ? Value::Int(*whole) : Value::Dec(number);
}

Result<Value> ParseNumberText(std::string_view text) {
  if (const std::optional<std::int64_t> whole = ParseInt(text)) return Value::Int(*whole);
  if (const Result<Decimal> number = Decimal::Parse(text)) return NumberOf(*number);
  return Invalid(
      "{} cannot be converted to a number; write up to {} significant digits, with a magnitude "
      "from 1E{} to under 1E{}",
      Quote(text), limits::kDecimalDigits, limits::kDecimalLeastPower,
      limits::kDecimalGreatestPower + 1);
}

Result<Value> AddNumbers(const Value& a, const Value& b, bool subtracts) {
  if (std::int64_t sum = 0; a.type() == Value::Type::kInt && b.type() == Value::Type::kInt &&
                            !(subtracts ? __builtin_sub_overflow(a.as_int(), b.as_int(), &sum)
                                        : __builtin_add_overflow(a.as_int(), b.as_int(), &sum))) {
    return Value::Int(sum);
  }
  const Result<Decimal> left = ToDecimal(a);
  const Result<Decimal> right = ToDecimal(b);
  if (left && right) {
    if (const auto sum = subtracts ? left->Subtract(*right) : left->Add(*right)) {
      return NumberOf(*sum);
    }
  }
  return Invalid(
      "Number overflow: the exact result has over {} significant digits, or is outside the range "
      "of numbers; round the operands",
      limits::kDecimalDigits);
}

bool AreEqual(const Value& a, const Value& b) {
  if (a == b) return true;
  const DataType type = DataTypeOf(a);
  if (type != DataTypeOf(b)) return false;
  if (type == DataType::kN) return std::is_eq(OrderOf(a, b));
  if (type != DataType::kL && type != DataType::kM) return type == DataType::kNull;
  BlobStore blobs;
  const Value left = Canonical(a, blobs);
  const Value right = Canonical(b, blobs);
  return left.is_document() && right.is_document() && HaveEqualEntries(left, right);
}

std::partial_ordering OrderOf(const Value& a, const Value& b) {
  const DataType type = DataTypeOf(a);
  if (type != DataTypeOf(b) || !IsKeyType(type)) return std::partial_ordering::unordered;
  if (type != DataType::kN) return a.bytes() <=> b.bytes();
  BlobStore unused;
  return CompareNumbers(Canonical(a, unused), Canonical(b, unused));
}

std::size_t SizeOf(const Value& value) {
  using enum Value::Type;
  switch (value.type()) {
    case kString: return value.bytes().size();
    case kInt: return SizeOfInt(value.as_int());
    case kBool:
    case kNull: return 1;
    case kDecimal: {
      const Decimal number = value.as_decimal();
      return SizeOfDigits(number.digits(), number.exponent(), number.is_negative());
    }
    case kBlob:
    case kFloats: {
      const std::optional<ArrayView> array = ArrayView::Of(value);
      return array ? SizeOfArray(*array) : value.bytes().size();
    }
    case kList:
    case kMap:
    case kStringSet:
    case kNumberSet:
    case kBinarySet: return SizeOfDocument(value);
    case kDouble:
    case kTimestamp: break;
  }
  BlobStore unused;
  const Value number = Canonical(value, unused);
  return number.type() == kDouble ? sizeof(double) : SizeOf(number);
}

std::size_t SizeOf(const Attribute& attribute) {
  if (!IsEscapedName(attribute.name)) return attribute.name.size() + SizeOf(attribute.value);
  std::string storage;
  const Attribute given = Unescape(attribute, storage);
  return given.name.size() + SizeOf(given.value);
}

std::size_t SizeOf(std::span<const Attribute> item) {
  std::size_t size = 0;
  for (const Attribute& attribute : item) size += SizeOf(attribute);
  return size;
}

std::size_t SizeOf(const AttributesView& item) {
  std::size_t size = 0;
  for (std::size_t i = 0; i < item.size(); ++i) size += SizeOf(item[i]);
  return size;
}

Status CheckLevels(const Value& value, std::size_t levels_above) {
  if (levels_above + LevelsOf(value) < limit::kLevels ||
      levels_above + DepthOf(value) <= limit::kLevels) {
    return {};
  }
  return Invalid(
      "Nesting Levels have exceeded supported limits: a value has at most {}; flatten it",
      limit::kLevels);
}

Failure ItemTooLarge() {
  return Invalid("Item size has exceeded the maximum allowed size of {} bytes; split the item",
                 limit::kItemSize);
}

}  // namespace sheaf::dynamodb
