#include "cli/import/converter.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "cli/tables/suggest.h"

namespace sheaf::cli {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;

// Up to here a double holds every whole number.
constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;

bool Contradicts(Clue clue, const Notation& notation) {
  switch (clue) {
    case Clue::kDecimalPoint: return notation.decimal_mark != '.';
    case Clue::kDecimalComma: return notation.decimal_mark != ',';
    case Clue::kDayFirst: return notation.date_order != DateOrder::kDayFirst;
    case Clue::kMonthFirst: return notation.date_order != DateOrder::kMonthFirst;
    default: return false;
  }
}

std::optional<Value> AsLong(const Value& number) {
  if (number.type() == Value::Type::kInt) return number;
  const double whole = number.as_double();
  if (std::trunc(whole) != whole || std::abs(whole) > kExactInDouble) return std::nullopt;
  return Value::Int(static_cast<std::int64_t>(whole));
}

std::optional<Value> AsDouble(const Value& number) {
  if (number.type() == Value::Type::kDouble) return number;
  const std::int64_t whole = number.as_int();
  if (static_cast<long double>(static_cast<double>(whole)) != whole) return std::nullopt;
  return Value::Double(whole);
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

std::string_view Expected(ColumnType type) {
  switch (type) {
    case ColumnType::kLong: return "a whole number";
    case ColumnType::kDouble: return "a number";
    case ColumnType::kBoolean: return "true or false";
    case ColumnType::kDate: return "a date like 2024-01-31";
    default: return "a time like 2024-01-31 14:30:00";
  }
}

}  // namespace

Converter::Converter(const Layout& layout, PathView table, std::vector<std::string> nulls)
    : layout_(layout), table_(table), nulls_(std::move(nulls)), dates_(layout.columns.size()) {
  for (const Column& column : layout.columns) {
    field_of_.push_back(values_.size());
    if (column.type != ColumnType::kEmpty) values_.emplace_back();
  }
}

Result<std::unique_ptr<Converter>> Converter::Create(const Layout& layout, PathView table,
                                                     std::vector<std::string> nulls) {
  std::unique_ptr<Converter> converter(new Converter(layout, table, std::move(nulls)));
  if (layout.columns.empty()) return converter;
  const query::Schema schema = layout.ToSchema();
  converter->spec_ = {.columns = schema.fields,
                      .key = schema.key,
                      .sorting_key = schema.sorting_key,
                      .buckets = schema.buckets,
                      .partition_by = layout.PartitionNames()};
  SHEAF_ASSIGN(converter->naming_, query::RowLayout::Of(converter->spec_));
  return converter;
}

Status Converter::Convert(const Row& row, std::vector<Tally>* tallies) {
  if (!row.fault.empty()) return Invalid("line {}: {}", row.line, row.fault);
  static const Column undecided;
  std::ranges::fill(values_, std::nullopt);
  const Cell* misfit = nullptr;
  for (const Cell& cell : row.cells) {
    if (std::ranges::find(nulls_, cell.text) != nulls_.end()) continue;
    const Column& column =
        cell.column < field_of_.size() ? layout_.columns[cell.column] : undecided;
    if (column.type == ColumnType::kString)
      values_[field_of_[cell.column]] = Value::String(cell.text);
    if (column.type == ColumnType::kString && tallies == nullptr) continue;

    const Reading reading = Read(cell, column);
    if (tallies != nullptr) {
      (*tallies)[cell.column].Add(reading, row.line, cell.text);
      (*tallies)[cell.column].nested += cell.form == Cell::Form::kNested;
    }
    if (column.type == ColumnType::kString || column.type == ColumnType::kEmpty) continue;
    if (reading.kind != Kind::kMarker && !Store(cell, reading) && misfit == nullptr) misfit = &cell;
  }
  if (misfit != nullptr)
    return Misfit(row, *misfit, Read(*misfit, layout_.columns[misfit->column]));
  return naming_ ? Locate(row) : Status();
}

Reading Converter::Read(const Cell& cell, const Column& column) const {
  switch (cell.form) {
    case Cell::Form::kBare: break;
    case Cell::Form::kNested: return {};
    case Cell::Form::kLiteral: {
      Reading reading = ReadText(cell.text, {.decimal_mark = '.'});
      reading.clue = Clue::kNone;
      return reading;
    }
    case Cell::Form::kQuoted:
      const bool is_stated =
          column.type_source == Column::Source::kFlag ||
          (column.type_source == Column::Source::kSchema && column.type != ColumnType::kString &&
           column.type != ColumnType::kDate);
      if (!is_stated) return {.kind = IsMarker(cell.text) ? Kind::kMarker : Kind::kText};
  }
  return ReadText(cell.text, layout_.notation);
}

bool Converter::Store(const Cell& cell, const Reading& reading) {
  if (Contradicts(reading.clue, layout_.notation)) return false;
  const Column& column = layout_.columns[cell.column];
  const Kind kind = reading.kind;
  const bool insists = column.type_source == Column::Source::kFlag;
  const bool is_number =
      kind == Kind::kLong || kind == Kind::kDouble ||
      (insists && reading.value && (kind == Kind::kIdentifier || kind == Kind::kAdorned));
  std::optional<Value>& value = values_[field_of_[cell.column]];
  switch (column.type) {
    case ColumnType::kLong:
      if (is_number) value = AsLong(*reading.value);
      break;
    case ColumnType::kDouble:
      if (is_number) value = AsDouble(*reading.value);
      if (is_number && !value && insists) value = Value::Double(reading.value->as_int());
      break;
    case ColumnType::kBoolean:
      if (kind == Kind::kBool) value = reading.value;
      if (!value && column.type_source != Column::Source::kCells) value = AsAnswer(Trim(cell.text));
      break;
    case ColumnType::kDate:
      if (kind == Kind::kDate) value = AsDate(reading.value->as_time(), dates_[cell.column]);
      break;
    default:
      if (kind == Kind::kDate || kind == Kind::kTime) value = reading.value;
  }
  return value.has_value();
}

Failure Converter::Misfit(const Row& row, const Cell& cell, const Reading& reading) const {
  const Column& column = layout_.columns[cell.column];
  const auto refuse = [&](std::string_view cause, std::string_view remedy) {
    return Refuse(row, {cell.column}, fmt::format("{} {}; {}", Quote(cell.text), cause, remedy));
  };
  const auto pass_type = [&](std::string_view type) {
    return fmt::format("correct it, or pass --type {}",
                       ShellWord(fmt::format("{}={}", column.name, type)));
  };
  const bool wants_number = column.type == ColumnType::kLong || column.type == ColumnType::kDouble;
  if (Contradicts(reading.clue, layout_.notation)) {
    if (wants_number && reading.clue < Clue::kDayFirst) {
      return refuse(fmt::format("is not a number where the decimal mark is '{}'",
                                layout_.notation.decimal_mark),
                    "correct it, or pass the file's mark with --decimal");
    }
    if (!wants_number && reading.clue >= Clue::kDayFirst) {
      return refuse(fmt::format("is not a date where the {} comes first",
                                reading.clue == Clue::kDayFirst ? "month" : "day"),
                    "correct it, or pass the file's order with --date-order");
    }
  }
  if (wants_number && column.type_source != Column::Source::kFlag) {
    if (reading.kind == Kind::kAdorned || reading.kind == Kind::kIdentifier) {
      return refuse("is not a plain number", pass_type("double") + " to read it as one");
    }
    if (reading.kind == Kind::kLong) {
      return refuse("has more digits than a double keeps", pass_type("double") + " to round it");
    }
  }
  if (cell.form == Cell::Form::kQuoted && column.type_source == Column::Source::kCells &&
      ReadText(cell.text, layout_.notation).value) {
    return refuse("is in quotes, and so is text, unlike the rest of the column",
                  pass_type(NameOf(column.type)));
  }
  const std::string cause = fmt::format("is not {}", Expected(column.type));
  switch (column.type_source) {
    case Column::Source::kCells:
      return refuse(cause + ", unlike most of the column", pass_type("string"));
    case Column::Source::kSchema:
      return refuse(cause + ", which the table's schema asks for", "correct it");
    default: return refuse(cause + ", which --type asks for", "correct it, or pass another type");
  }
}

Status Converter::Locate(const Row& row) {
  const std::size_t last_key = layout_.sorting_key.value_or(layout_.key);
  for (const std::size_t key : {layout_.key, last_key}) {
    if (const query::Cell& value = values_[field_of_[key]]; !value || *value == Value::String("")) {
      return Refuse(row, {key}, "the key has no value; every row needs one");
    }
  }
  name_.clear();
  if (const Status named = naming_->AppendName(name_, values_); !named) {
    std::vector<std::size_t> keys = {layout_.key};
    if (layout_.sorting_key) keys.push_back(last_key);
    return Refuse(row, keys, named.error().detail);
  }
  partition_.clear();
  SHEAF_TRY(naming_->AppendPartition(partition_, values_));
  if (partition_ != checked_partition_) {
    if (const Status valid = Path(table_).Append(partition_); !valid) {
      return Refuse(row, layout_.partition_by,
                    "the value cannot name a partition: " + valid.error().detail);
    }
    checked_partition_ = partition_;
  }
  const std::size_t slashes = partition_.empty() ? 1 : 2;
  if (table_.text().size() + partition_.size() + name_.size() + slashes > limits::kPathBytes) {
    return Refuse(row, {layout_.key},
                  fmt::format("the item's path would pass {} bytes; use fewer partition columns",
                              limits::kPathBytes));
  }
  return {};
}

Failure Converter::Refuse(const Row& row, const std::vector<std::size_t>& columns,
                          std::string_view cause) const {
  std::string names;
  for (const std::size_t column : columns) {
    names += (names.empty() ? "" : " or ") + Quote(layout_.columns[column].name);
  }
  return Invalid("line {}, column {}: {}", row.line, names, cause);
}

}  // namespace sheaf::cli
