#include "import/type_mismatch.h"

#include "base/limits.h"
#include "base/text.h"
#include "client/plain_json.h"
#include "import/cell_converter.h"
#include "import/json_cells.h"
#include "model/numbers.h"
#include "terminal/suggest.h"

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;

struct Misfit {
  std::string cause;
  // What another flag would do, and that flag. Empty if there is none.
  std::string effect;
  std::string flag;
};

std::string_view Expected(FieldType type) {
  switch (type) {
    case FieldType::kLong: return "a whole number";
    case FieldType::kDouble:
    case FieldType::kDecimal: return "a number";
    case FieldType::kString: return "a string";
    case FieldType::kBoolean: return "true or false";
    case FieldType::kDate: return "a date like 2024-01-31";
    case FieldType::kTimestamp: return "a time like 2024-01-31 14:30:00";
    case FieldType::kBinary: return "bytes in padded base64";
    case FieldType::kLongArray: return "an array of whole numbers like [1, 2]";
    case FieldType::kDoubleArray: return "an array like [0.5, 2] of numbers that doubles keep";
    case FieldType::kFloatArray:
      return "an array like [0.5, 2] of numbers in a 32-bit float's range";
    case FieldType::kJson:
    case FieldType::kNull: break;
  }
  return "a value that can be stored";
}

std::string_view Authority(const Column& column) {
  switch (column.type_source) {
    case Column::Source::kCells: return "unlike most of the column";
    case Column::Source::kFile: return "which the file's first line asks for";
    case Column::Source::kSchema: return "which the table's schema asks for";
    case Column::Source::kFlag: break;
  }
  return "which --type asks for";
}

std::string Storing(const Value& value) {
  std::string text = "store ";
  client::AppendDisplayText(text, value);
  return text;
}

std::string TypeFlag(const Column& column) {
  return fmt::format("--type {}",
                     terminal::ShellWord(fmt::format("{}={}", column.name, NameOf(column.type))));
}

// Whether a reading with a value is of the column's type just as it is.
bool HasTypeOf(const Column& column, const Reading& reading) {
  if (reading.is_rounded || Contradicts(reading.clue, column.notation)) return false;
  if (reading.value->type() == Value::Type::kInt) {
    return column.holds_numbers() && DoubleKeeps(reading.value->as_int());
  }
  return reading.value->type() == Value::Type::kDouble && column.holds_numbers() &&
         column.type != FieldType::kLong;
}

// Why JSON cannot be stored, or nothing if it can or the cell is none.
std::string JsonFault(const Column& column, const Cell& cell) {
  const std::string_view text = Trim(cell.text);
  const bool is_json =
      column.type == FieldType::kJson || IsArray(column.type) || column.keeps_values;
  if (!is_json || (cell.form == Cell::Form::kQuoted && column.keeps_values)) return "";
  BlobStore blobs;
  const Result<Value> value = ParseJsonCell(text, blobs);
  if (value || (IsArray(column.type) && !StartsLikeJson(text))) return "";
  return "cannot be stored: " + value.error().detail;
}

Misfit Diagnose(const Column& column, const Cell& cell, const Reading& reading) {
  if (cell.form == Cell::Form::kQuoted && column.refuses_text()) {
    return {fmt::format("is a string and not {}, {}", Expected(column.type), Authority(column)),
            "convert such strings", TypeFlag(column)};
  }
  if (std::string fault = JsonFault(column, cell); !fault.empty()) return {std::move(fault)};
  if (Contradicts(reading.clue, column.notation)) {
    if (column.holds_numbers() && reading.clue < Clue::kDayFirst) {
      return {fmt::format("is not a number where the decimal mark is '{}'",
                          column.notation.decimal_mark)};
    }
    if (column.holds_times() && reading.clue >= Clue::kDayFirst) {
      return {fmt::format("is not a date where the {} comes first",
                          reading.clue == Clue::kDayFirst ? "month" : "day")};
    }
  }
  const bool is_type_forced = column.type_source == Column::Source::kFlag;
  const bool is_number = IsNumberIn(column, reading);
  if (is_number && column.type == FieldType::kDecimal) {
    return {fmt::format("is no decimal, which has up to {} digits and lies from 1e{} to below 1e{}",
                        limits::kDecimalDigits, limits::kDecimalLeastPower,
                        limits::kDecimalGreatestPower + 1)};
  }
  if (is_number && (column.type == FieldType::kDouble || column.keeps_values)) {
    const Value& value = *reading.value;
    const bool is_int = value.type() == Value::Type::kInt;
    return {"has more digits than a double keeps",
            Storing(is_int ? Value::Double(static_cast<double>(value.as_int())) : value),
            "--round " + terminal::ShellWord(column.name)};
  }
  if (reading.kind == Kind::kAdorned && column.holds_numbers() && !is_type_forced) {
    Misfit misfit{"is not a plain number"};
    if (reading.value && HasTypeOf(column, reading)) {
      misfit.effect = Storing(*reading.value);
      misfit.flag = TypeFlag(column);
    }
    return misfit;
  }
  if (reading.kind == Kind::kIdentifier && column.holds_numbers()) {
    return {fmt::format("has digits that a {} would not keep", NameOf(column.type))};
  }
  if (cell.form == Cell::Form::kQuoted) {
    const Reading unquoted = ReadText(cell.text, column.notation);
    const std::string cause = "is in quotes, and so is text, unlike the rest of the column";
    if (unquoted.kind == Kind::kMarker) {
      return {cause, "leave such cells empty", "--null " + terminal::ShellWord(cell.text)};
    }
    if (column.type_source == Column::Source::kCells &&
        (unquoted.kind == Kind::kLong || unquoted.kind == Kind::kDouble) &&
        HasTypeOf(column, unquoted)) {
      return {cause, Storing(*unquoted.value), TypeFlag(column)};
    }
  }
  return {fmt::format("is not {}, {}", Expected(column.type), Authority(column))};
}

}  // namespace

std::string ExplainTypeMismatch(const Layout& layout, const Cell& cell, const Reading& reading) {
  const Misfit misfit = Diagnose(layout.columns[cell.column], cell, reading);
  std::string text = fmt::format("{} {}; correct it, or {}", Quote(cell.text), misfit.cause,
                                 HowToKeepText(layout, cell.column));
  if (!misfit.flag.empty()) text += fmt::format(". To {}, pass {}", misfit.effect, misfit.flag);
  return text;
}

}  // namespace sheaf::importing
