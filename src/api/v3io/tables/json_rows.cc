#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>
#include <rapidjson/reader.h>

#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "api/v3io/tables/request_rows.h"
#include "base/text.h"
#include "model/array.h"
#include "model/numbers.h"
#include "model/value_json.h"
#include "table/columns/conversion.h"
#include "table/columns/dates.h"

namespace sheaf::v3io {
namespace {

// The number literals in decimal columns that a double may not keep, by row and column. Json holds
// only the nearest double, so they are read again from the request's text.
class LongLiterals : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, LongLiterals> {
 public:
  LongLiterals(std::string_view body, std::span<const Field> fields) : fields_(fields) {
    rapidjson::MemoryStream bytes(body.data(), body.size());
    rapidjson::EncodedInputStream<rapidjson::UTF8<>, rapidjson::MemoryStream> text(bytes);
    is_whole_ =
        !rapidjson::Reader().Parse<rapidjson::kParseNumbersAsStringsFlag>(text, *this).IsError();
  }

  // The decimal that the cell spells, which Json gives as `nearest`.
  Result<Decimal> At(std::size_t row, std::size_t column, double nearest) const {
    if (!is_whole_)
      return Invalid("the request holds a number too long to read; send it as a string");
    const auto found = literals_.find({row, column});
    return found == literals_.end() ? Decimal::FromDouble(nearest) : Decimal::Parse(found->second);
  }

  // RapidJSON's reader calls the rest.
  bool Default() {
    if (depth_ == kCellDepth) ++cells_;
    return true;
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (depth_ == 1) in_rows_ = std::string_view(text, size) == "Rows";
    return true;
  }
  bool RawNumber(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (in_rows_ && depth_ == kCellDepth && cells_ < fields_.size() &&
        fields_[cells_].type == FieldType::kDecimal) {
      const std::string_view literal(text, size);
      const Result<Value> number = ParseExactNumber(literal);
      if (!number || number->type() == Value::Type::kDecimal) literals_[{rows_, cells_}] = literal;
    }
    return Default();
  }
  bool StartArray() {
    if (++depth_ == kCellDepth) cells_ = 0;
    return true;
  }
  bool EndArray(rapidjson::SizeType /*size*/) {
    if (depth_-- == kCellDepth && in_rows_) ++rows_;
    return Default();
  }
  bool StartObject() { return StartArray(); }
  bool EndObject(rapidjson::SizeType size) { return EndArray(size); }

 private:
  // A cell lies in a row, in Rows, in the request.
  static constexpr std::size_t kCellDepth = 3;

  std::span<const Field> fields_;
  std::map<std::pair<std::size_t, std::size_t>, std::string> literals_;
  bool is_whole_ = false;
  bool in_rows_ = false;
  std::size_t depth_ = 0;
  std::size_t rows_ = 0;
  std::size_t cells_ = 0;
};

table::Cell LongCell(Json json) {
  const std::optional<std::int64_t> number = json.AsInt();
  return number ? table::Cell(Value::Int(*number)) : std::nullopt;
}

table::Cell DoubleCell(Json json) {
  if (const auto number = json.AsDouble()) return Value::Double(*number);
  if (const auto text = json.AsString()) return table::ParseNonFinite(*text);
  // JavaScript writes a large double as its shortest digits and then zeros.
  const std::optional<std::int64_t> whole = json.AsInt();
  if (!whole || !(table::DoubleHoldsExactly(*whole) || DoubleKeeps(*whole))) return std::nullopt;
  return Value::Double(static_cast<double>(*whole));
}

std::string_view FormOf(FieldType type) {
  switch (type) {
    case FieldType::kLong: return "a whole number within 64 bits";
    case FieldType::kDouble: return R"(a number that a double holds, "nan", "inf" or "-inf")";
    case FieldType::kString: return "a string";
    case FieldType::kBoolean: return "true or false";
    case FieldType::kTimestamp: return R"("<seconds>:<nanoseconds>")";
    case FieldType::kDecimal: return "a number, or a string of one";
    case FieldType::kDate: return R"(a date as "YYYY-MM-DD")";
    case FieldType::kBinary: return "a string of padded base64";
    case FieldType::kLongArray: return "an array of whole numbers within 64 bits";
    case FieldType::kDoubleArray:
      return R"(an array of numbers that a double holds, "nan", "inf" or "-inf")";
    case FieldType::kFloatArray:
      return R"(an array of numbers within a 32-bit float's range, "nan", "inf" or "-inf")";
    case FieldType::kJson: return R"(a typed value, such as {"S": "text"} or {"M": {...}})";
    case FieldType::kNull: break;
  }
  return "null";
}

table::Cell ArrayCell(Json json, ElementType type, BlobStore& blobs) {
  if (!json.is_array()) return std::nullopt;
  ArrayBuilder array(type, blobs.emplace_front());
  bool fits = true;
  const Status visited = json.ForEachElement([&](Json element) {
    table::Cell number = type == ElementType::kInt ? LongCell(element) : DoubleCell(element);
    if (number && type == ElementType::kFloat) {
      // One that is out of range stays as it is, for the builder to refuse.
      const float narrow = table::NearestFloat(number->as_double());
      if (std::isfinite(narrow)) number = Value::Double(narrow);
    }
    fits = fits && number && array.Add(*number);
    return Status();
  });
  return visited && fits ? table::Cell(array.Finish()) : std::nullopt;
}

// Nullopt for JSON of another form. Decimals and typed values are not read here.
table::Cell PlainCell(Json json, FieldType type, BlobStore& blobs) {
  switch (type) {
    case FieldType::kLong: return LongCell(json);
    case FieldType::kDouble: return DoubleCell(json);
    case FieldType::kString:
      if (const auto text = json.AsString()) return Value::String(*text);
      break;
    case FieldType::kBoolean:
      if (const auto flag = json.AsBool()) return Value::Bool(*flag);
      break;
    case FieldType::kTimestamp:
      if (const auto time = ParseTimestamp(json.AsString().value_or(""))) return Value::Time(*time);
      break;
    case FieldType::kDate:
      if (const auto text = json.AsString(); text && table::ParseDate(*text)) {
        return Value::String(*text);
      }
      break;
    case FieldType::kBinary:
      if (const auto text = json.AsString(); text && DecodeBase64(*text, blobs.emplace_front())) {
        return Value::Blob(blobs.front());
      }
      break;
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray: return ArrayCell(json, table::ElementTypeOf(type), blobs);
    case FieldType::kDecimal:
    case FieldType::kJson:
    case FieldType::kNull: break;
  }
  return std::nullopt;
}

class JsonRowReader {
 public:
  JsonRowReader(std::string_view body, std::span<const Field> fields, table::RowFitter& fitter)
      : body_(body), fields_(fields), fitter_(fitter) {}

  // Takes each row in turn.
  Status Read(Json row) {
    if (!row.is_array() || row.size() != fields_.size()) {
      return Invalid("it must be an array of {} cells, one for each field", fields_.size());
    }
    std::size_t column = 0;
    SHEAF_TRY(row.ForEachElement([&](Json json) { return ReadCell(json, column++); }));
    ++row_;
    return {};
  }

 private:
  Status ReadCell(Json json, std::size_t column) {
    const Field& field = fields_[column];
    if (const table::Cell cell = PlainCell(json, field.type, fitter_.blobs());
        cell || json.is_null()) {
      return fitter_.Set(column, cell);
    }
    if (json.is_object() && field.type != FieldType::kNull) {
      const Result<Value> value = ParseTypedValue(json, fitter_.blobs());
      if (!value) return table::InColumn(field, value.error());
      return field.type == FieldType::kJson ? fitter_.Set(column, *value)
                                            : fitter_.SetUnconverted(column, *value);
    }
    if (field.type == FieldType::kDecimal && (json.AsString() || json.AsInt() || json.AsDouble())) {
      const Result<Decimal> decimal = DecimalAt(json, column);
      if (!decimal) return table::InColumn(field, decimal.error());
      return fitter_.Set(column, Value::Dec(*decimal));
    }
    return Invalid("the {} column {} holds {}; send {}", NameOf(field.type), Quote(field.name),
                   Quote(json.Text()), FormOf(field.type));
  }

  Result<Decimal> DecimalAt(Json json, std::size_t column) {
    if (const auto text = json.AsString()) return Decimal::Parse(*text);
    if (const auto whole = json.AsInt()) return Decimal::FromInt(*whole);
    if (!literals_) literals_.emplace(body_, fields_);
    return literals_->At(row_, column, *json.AsDouble());
  }

  const std::string_view body_;
  const std::span<const Field> fields_;
  table::RowFitter& fitter_;
  std::optional<LongLiterals> literals_;
  std::size_t row_ = 0;
};

}  // namespace

table::RowSource JsonRows(Json rows, std::string_view body, std::span<const Field> fields) {
  return [=](table::RowFitter& fitter, absl::FunctionRef<Status()> take) {
    JsonRowReader reader(body, fields, fitter);
    return rows.ForEachElement([&](Json row) -> Status {
      SHEAF_TRY(reader.Read(row));
      return take();
    });
  };
}

}  // namespace sheaf::v3io
