#include "table/aggregate/ranks.h"

#include <cmath>

#include "model/key_tuple.h"

namespace sheaf::table {
namespace {

constexpr char kFalseRank = 1;
constexpr char kTrueRank = 2;
constexpr char kNumberRank = 3;
constexpr char kNanRank = 4;
constexpr char kTimestampRank = 5;
constexpr char kStringRank = 6;
constexpr char kBlobRank = 7;
constexpr char kDocumentRank = 8;
constexpr char kNullRank = 9;

}  // namespace

[[gnu::noinline]] void AppendRank(std::string& out, const Value& value) {
  using enum Value::Type;
  switch (value.type()) {
    case kBool: return out.push_back(value.as_bool() ? kTrueRank : kFalseRank);
    case kDouble:
      if (std::isnan(value.as_double())) return out.push_back(kNanRank);
      [[fallthrough]];
    case kInt:
    case kDecimal: return AppendKeyPart(out += kNumberRank, value);
    case kTimestamp: return AppendKeyPart(out += kTimestampRank, value);
    case kString: return AppendKeyPart(out += kStringRank, value);
    case kBlob: return AppendKeyPart(out += kBlobRank, value);
    case kList:
    case kMap:
    case kStringSet:
    case kNumberSet:
    case kBinarySet:
    case kFloats:
      (out += kDocumentRank).push_back(static_cast<char>(value.type()));
      return AppendKeyPart(out, Value::Blob(value.bytes()));
    case kNull: return out.push_back(kNullRank);
  }
}

bool RanksBefore(const Value& a, const Value& b) {
  using enum Value::Type;
  if (const Value::Type type = a.type(); type == b.type()) {
    if (type == kInt) return a.as_int() < b.as_int();
    if (type == kDouble) {
      const double x = a.as_double(), y = b.as_double();
      if (x == y) return std::signbit(x) && !std::signbit(y);
      return x < y || (std::isnan(y) && !std::isnan(x));
    }
    if (type == kString || type == kBlob) return a.bytes() < b.bytes();
    if (type == kTimestamp) return a.as_time() < b.as_time();
    if (type == kDecimal) return a.as_decimal() < b.as_decimal();
  }
  std::string first, second;
  AppendRank(first, a);
  AppendRank(second, b);
  return first < second;
}

}  // namespace sheaf::table
