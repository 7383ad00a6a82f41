#include "api/frames/text_cells.h"

#include <optional>
#include <utility>

#include "base/text.h"
#include "model/document.h"
#include "model/plain_json.h"
#include "table/columns/conversion.h"
#include "table/columns/dates.h"

namespace sheaf::frames {
namespace {

// Gives a list, in which "nan", "inf" and "-inf" have become numbers.
Result<Value> ParseArrayText(std::string_view text, BlobStore& blobs) {
  BlobStore parsed;
  SHEAF_ASSIGN(const Value list, ParsePlainJson(text, Marks::kNone, parsed));
  if (list.type() != Value::Type::kList) {
    return Invalid("{} is not an array; write one like [1, 2]", Quote(text));
  }
  DocumentBuilder numbers(Value::Type::kList);
  for (const Value element : ListView(list)) {
    const bool is_text = element.type() == Value::Type::kString;
    numbers.Add(is_text ? table::ParseNonFinite(element.bytes()).value_or(element) : element);
  }
  return numbers.Finish(blobs.emplace_front());
}

}  // namespace

void AppendCellText(std::string& out, const Value& value, FieldType type) {
  if (type == FieldType::kDate) {
    out.append(value.bytes());
  } else if (type == FieldType::kBinary) {
    AppendBase64(out, value.bytes());
  } else {
    AppendPlainJson(out, value, type == FieldType::kJson ? Marks::kAll : Marks::kNone);
  }
}

Result<Value> ParseCellText(std::string_view text, FieldType type, BlobStore& blobs) {
  if (type == FieldType::kDate) return Value::String(text);
  if (type == FieldType::kBinary) return ParseBlob(text, blobs.emplace_front());
  if (IsArray(type)) return ParseArrayText(text, blobs);
  if (type == FieldType::kJson) {
    Result<Value> value = ParsePlainJson(text, Marks::kAll, blobs);
    return value ? value : Within("send JSON text, as json.dumps gives it", value.error());
  }
  SHEAF_ASSIGN(const Decimal decimal, Decimal::Parse(text));
  return Value::Dec(decimal);
}

Result<Value> DateOfMidnight(Timestamp time, BlobStore& blobs) {
  constexpr std::int64_t kSecondsPerDay = 86'400;
  std::optional<std::string> text = table::DateText(time.seconds / kSecondsPerDay);
  if (!text || time.seconds % kSecondsPerDay != 0 || time.nanos != 0) {
    return Invalid("{} is not midnight in UTC; send the date as YYYY-MM-DD", PlainTimeText(time));
  }
  return Value::String(blobs.emplace_front(*std::move(text)));
}

}  // namespace sheaf::frames
