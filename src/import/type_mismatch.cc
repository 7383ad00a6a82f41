#include "import/type_mismatch.h"

#include "base/text.h"
#include "client/plain_json.h"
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

std::string_view Expected(ColumnType type) {
  switch (type) {
    case ColumnType::kLong: return "a whole number";
    case ColumnType::kBoolean: return "true or false";
    case ColumnType::kDate: return "a date like 2024-01-31";
    case ColumnType::kTimestamp: return "a time like 2024-01-31 14:30:00";
    default: return "a number";
  }
}

std::string_view Authority(const Column& column) {
  switch (column.type_source) {
    case Column::Source::kCells: return "unlike most of the column";
    case Column::Source::kSchema: return "which the table's schema asks for";
    default: return "which --type asks for";
  }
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
  switch (reading.value->type()) {
    case Value::Type::kInt: return column.holds_numbers() && DoubleKeeps(reading.value->as_int());
    case Value::Type::kDouble: return column.type == ColumnType::kDouble;
    default: return false;
  }
}

Misfit Diagnose(const Column& column, const Cell& cell, const Reading& reading) {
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
  const bool is_number = reading.kind == Kind::kLong || reading.kind == Kind::kDouble ||
                         (is_type_forced && reading.value &&
                          (reading.kind == Kind::kAdorned || reading.kind == Kind::kIdentifier));
  if (is_number && (column.type == ColumnType::kDouble || column.type == ColumnType::kAny)) {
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
