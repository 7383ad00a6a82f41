#include "import/cell_converter.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <span>

#include "base/text.h"
#include "client/plain_json.h"
#include "import/json_cells.h"
#include "model/numbers.h"
#include "table/columns/dates.h"

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;
using Form = Cell::Form;

// Up to here a double holds every whole number.
constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;

std::optional<Value> IfValid(const Result<Value>& value) {
  return value ? std::optional(*value) : std::nullopt;
}

std::optional<Value> AsDouble(const Reading& reading, std::string_view text, bool may_round) {
  if (reading.is_rounded && !may_round) return std::nullopt;
  if (reading.value->type() == Value::Type::kDouble) return reading.value;
  const std::int64_t whole = reading.value->as_int();
  if (!may_round && !DoubleKeeps(whole)) return std::nullopt;
  // PostgreSQL writes the negative zero as -0.
  return Value::Double(whole == 0 && text.starts_with('-') ? -0.0 : static_cast<double>(whole));
}

std::optional<Value> AsAnswer(std::string_view text) {
  const auto is_one_of = [&](std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](auto word) { return EqualsIgnoringCase(text, word); });
  };
  if (is_one_of({"1", "t", "y", "yes", "on"})) return Value::Bool(true);
  if (is_one_of({"0", "f", "n", "no", "off"})) return Value::Bool(false);
  return std::nullopt;
}

Value AsDate(Timestamp midnight, std::span<char> buffer) {
  namespace chrono = std::chrono;
  const chrono::year_month_day date(
      chrono::floor<chrono::days>(chrono::sys_seconds(chrono::seconds(midnight.seconds))));
  fmt::format_to(buffer.data(), "{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                 static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  return Value::String({buffer.data(), buffer.size()});
}

}  // namespace

std::optional<Value> AsLong(const Value& number) {
  if (number.type() == Value::Type::kInt) return number;
  const double whole = number.as_double();
  if (std::trunc(whole) != whole || std::abs(whole) > kExactInDouble) return std::nullopt;
  return Value::Int(static_cast<std::int64_t>(whole));
}

bool IsNumberIn(const Column& column, const Reading& reading) {
  if (reading.kind == Kind::kLong || reading.kind == Kind::kDouble) return true;
  if (!reading.value || (reading.kind != Kind::kIdentifier && reading.kind != Kind::kAdorned)) {
    return false;
  }
  return column.type_source == Column::Source::kFlag ||
         (column.type == FieldType::kDecimal && reading.is_past_64_bits &&
          reading.kind == Kind::kIdentifier);
}

Reading CellConverter::Read(const Cell& cell, const Column& column) {
  if (cell.form == Form::kNested) return ReadJsonCell(cell.text, blobs_);
  if (cell.form == Form::kLiteral || cell.form == Form::kDecimal) {
    Reading reading = ReadText(cell.text, {.decimal_mark = '.'});
    reading.clue = Clue::kNone;
    if (cell.form == Form::kDecimal && reading.is_past_64_bits) reading.kind = Kind::kDouble;
    return reading;
  }
  if (cell.form == Form::kQuoted) {
    const bool is_stated = column.type_source != Column::Source::kCells && !column.keeps_values &&
                           column.type != FieldType::kString && column.type != FieldType::kJson;
    if (!is_stated || IsMarker(Trim(cell.text))) return {};
  }
  if (StartsLikeJson(cell.text)) return ReadExportedCell(cell.text, blobs_);
  return ReadText(cell.text, column.notation);
}

bool CellConverter::Convert(const Cell& cell, const Reading& reading, std::optional<Value>& value) {
  const Column& column = layout_.columns[cell.column];
  if (column.keeps_values) return (value = AsItsOwnType(cell, reading, column)).has_value();
  if (cell.form == Form::kQuoted && column.refuses_text()) return false;
  const Kind kind = reading.kind;
  if (column.type != FieldType::kJson) {
    if (kind == Kind::kMarker) return true;
    if (reading.clue != Clue::kNone && Contradicts(reading.clue, column.notation)) return false;
  }
  switch (column.type) {
    case FieldType::kLong:
      if (IsNumberIn(column, reading) && !reading.is_rounded) value = AsLong(*reading.value);
      break;
    case FieldType::kDouble:
      if (IsNumberIn(column, reading)) value = AsDouble(reading, cell.text, column.may_round);
      break;
    case FieldType::kDecimal:
      if (IsNumberIn(column, reading)) value = AsDecimal(cell, reading, column);
      break;
    case FieldType::kBoolean:
      if (kind == Kind::kBool) value = reading.value;
      if (!value && column.type_source != Column::Source::kCells) value = AsAnswer(Trim(cell.text));
      break;
    case FieldType::kDate:
      if (kind == Kind::kDate) value = AsDate(reading.value->as_time(), dates_[cell.column]);
      if (!value && layout_.is_json && table::ParseDate(cell.text))
        value = Value::String(cell.text);
      break;
    case FieldType::kTimestamp:
      if (kind == Kind::kDate || kind == Kind::kTime) value = reading.value;
      break;
    case FieldType::kString:
      if (column.takes_as_text(cell.form)) value = Value::String(cell.text);
      break;
    case FieldType::kBinary: value = AsBinary(cell, reading); break;
    case FieldType::kLongArray: value = AsNumbers(cell, reading, ElementType::kInt); break;
    case FieldType::kDoubleArray: value = AsNumbers(cell, reading, ElementType::kDouble); break;
    case FieldType::kFloatArray: value = AsNumbers(cell, reading, ElementType::kFloat); break;
    case FieldType::kJson: value = AsJson(cell, reading, column); break;
    case FieldType::kNull: return true;
  }
  return value.has_value();
}

int CellConverter::written_scale() const {
  const std::size_t point = digits_.find('.');
  if (point == std::string::npos || digits_.find('e') != std::string::npos) return 0;
  return static_cast<int>(digits_.size() - point - 1);
}

bool CellConverter::PrintsAs(const Value& value, std::string_view text) {
  printed_.clear();
  client::AppendDisplayText(printed_, value);
  return printed_ == text;
}

// The reading has settled that the text is a number, and its sign. What remains is to drop the
// separators and adornments.
std::optional<Value> CellConverter::AsDecimal(const Cell& cell, const Reading& reading,
                                              const Column& column) {
  const bool is_literal = cell.form == Form::kLiteral || cell.form == Form::kDecimal;
  const char mark = is_literal ? '.' : column.notation.decimal_mark;
  digits_.assign(NearestDouble(*reading.value) < 0 ? "-" : "");
  for (const char c : cell.text) {
    if ((c >= '0' && c <= '9') || (c == '-' && digits_.ends_with('e'))) digits_.push_back(c);
    if (c == mark) digits_.push_back('.');
    if (c == 'e' || c == 'E') digits_.push_back('e');
  }
  const Result<Decimal> decimal = Decimal::Parse(digits_);
  return decimal ? std::optional(Value::Dec(*decimal)) : std::nullopt;
}

std::optional<Value> CellConverter::AsBinary(const Cell& cell, const Reading& reading) {
  if (reading.kind == Kind::kBlob) return reading.value;
  // An export prints a blob in the layout of an array as that array.
  if (const std::optional<Value> array = AsArrayIfUniform(reading)) return array;
  if (cell.form == Form::kLiteral || cell.form == Form::kDecimal) return std::nullopt;
  return IfValid(ParseBlob(cell.text, blobs_.emplace_front()));
}

std::optional<Value> CellConverter::AsNumbers(const Cell& cell, const Reading& reading,
                                              ElementType type) {
  const std::string_view text = Trim(cell.text);
  if (type == ElementType::kFloat && text.starts_with('[')) return ParseFloats(text, blobs_);
  const std::optional<Value> numbers =
      reading.value ? reading.value : IfValid(ParseJsonCell(text, blobs_));
  return numbers ? AsArray(*numbers, type, blobs_) : std::nullopt;
}

std::optional<Value> CellConverter::AsJson(const Cell& cell, const Reading& reading,
                                           const Column& column) {
  // Here [] and [1] are lists like their neighbours, unless the file would have marked those.
  if (cell.form == Form::kNested && !layout_.states_types) return reading.value;
  if (layout_.is_json) return AsItsOwnType(cell, reading, column);
  const std::string_view text = Trim(cell.text);
  if (StartsLikeJson(text) || text.starts_with('"')) return IfValid(ParseJsonCell(text, blobs_));
  if (cell.form == Form::kQuoted) return Value::String(cell.text);
  if (text == "null") return Value::Null();
  // A word that is no JSON is text, as an export writes it.
  const Result<Value> literal = ParseJsonCell(text, blobs_);
  return literal ? *literal : AsItsOwnType(cell, reading, column);
}

// A cell of CSV is text unless an export would have written its value just so.
std::optional<Value> CellConverter::AsItsOwnType(const Cell& cell, const Reading& reading,
                                                 const Column& column) {
  const Kind kind = reading.kind;
  if (reading.is_nested()) {
    if (layout_.has_v3io_types) return Value::String(cell.text);
    const std::optional<Value> array = AsArrayIfUniform(reading);
    return array ? array : reading.value;
  }
  const bool is_typed =
      kind == Kind::kLong || kind == Kind::kDouble || kind == Kind::kBool || kind == Kind::kTime;
  if (cell.form != Form::kLiteral && cell.form != Form::kDecimal) {
    return is_typed && PrintsAs(*reading.value, cell.text) ? *reading.value
                                                           : Value::String(cell.text);
  }
  const bool is_exact = cell.form == Form::kDecimal && !layout_.has_v3io_types;
  if (is_typed && !is_exact && (!reading.is_rounded || column.may_round)) return reading.value;
  if (layout_.has_v3io_types || !reading.value) return std::nullopt;
  return AsDecimal(cell, reading, column);
}

std::optional<Value> CellConverter::AsArrayIfUniform(const Reading& reading) {
  if (reading.kind == Kind::kDoubles) return AsArray(*reading.value, ElementType::kDouble, blobs_);
  if (reading.kind != Kind::kLongs && reading.kind != Kind::kEmptyArray) return std::nullopt;
  return AsArray(*reading.value, ElementType::kInt, blobs_);
}

}  // namespace sheaf::importing
