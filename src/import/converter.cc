#include "import/converter.h"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "client/plain_json.h"
#include "import/type_mismatch.h"
#include "model/names.h"
#include "model/numbers.h"

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;
using Form = Cell::Form;

// Up to here a double holds every whole number.
constexpr std::int64_t kExactInDouble = std::int64_t{1} << 53;

Reading ReadCell(const Cell& cell, const Column& column) {
  switch (cell.form) {
    case Form::kBare:
    case Form::kEnclosed: break;
    case Form::kNested: return {};
    case Form::kLiteral: {
      Reading reading = ReadText(cell.text, {.decimal_mark = '.'});
      reading.clue = Clue::kNone;
      return reading;
    }
    case Form::kQuoted:
      const bool is_stated =
          column.type_source != Column::Source::kCells && column.type != ColumnType::kString;
      if (!is_stated || IsMarker(Trim(cell.text))) return {};
  }
  return ReadText(cell.text, column.notation);
}

// `text` has one comma.
bool IsNoList(std::string_view text) {
  const std::string_view whole = TakeUntil(text, ',');
  return whole == "-0" || (text.starts_with('0') && text.size() > 1);
}

std::optional<Value> AsLong(const Value& number) {
  if (number.type() == Value::Type::kInt) return number;
  const double whole = number.as_double();
  if (std::trunc(whole) != whole || std::abs(whole) > kExactInDouble) return std::nullopt;
  return Value::Int(static_cast<std::int64_t>(whole));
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
  if (layout.columns.empty() || layout.is_by_name()) return converter;
  const table::Schema schema = layout.ToSchema();
  converter->spec_ = {.columns = schema.fields,
                      .key = schema.key,
                      .sorting_key = schema.sorting_key,
                      .buckets = schema.buckets,
                      .partition_by = layout.PartitionNames()};
  SHEAF_ASSIGN(converter->naming_, table::RowLayout::Of(converter->spec_));
  return converter;
}

Status Converter::Convert(const Row& row, std::vector<ColumnStats>* column_stats) {
  if (!row.fault.empty()) return Invalid("line {}: {}", row.line, row.fault);
  static const Column undecided;
  std::ranges::fill(values_, std::nullopt);
  const Cell* misfit = nullptr;
  for (const Cell& cell : row.cells) {
    if (std::ranges::find(nulls_, cell.text) != nulls_.end()) continue;
    const Column& column =
        cell.column < field_of_.size() ? layout_.columns[cell.column] : undecided;
    if (cell.ambiguity != Cell::Ambiguity::kNone) {
      if (column_stats != nullptr)
        (*column_stats)[cell.column].Add(cell.ambiguity, row.line, cell.text);
      if (cell.ambiguity == Cell::Ambiguity::kEmptyQuotes) continue;
    }
    if (column.type == ColumnType::kString) {
      if (!column.drops_bare_markers || cell.form != Form::kBare || !IsMarker(cell.text)) {
        values_[field_of_[cell.column]] = Value::String(cell.text);
      }
      if (column_stats == nullptr) continue;
    }

    const Reading reading = ReadCell(cell, column);
    if (column_stats != nullptr) Count(cell, reading, row.line, (*column_stats)[cell.column]);
    if (column.type == ColumnType::kString || column.type == ColumnType::kEmpty) continue;
    if (!Store(cell, reading) && misfit == nullptr) misfit = &cell;
  }
  if (misfit != nullptr) {
    const Reading reading = ReadCell(*misfit, layout_.columns[misfit->column]);
    return Refuse(row, {misfit->column}, ExplainTypeMismatch(layout_, *misfit, reading));
  }
  return layout_.columns.empty() ? Status() : Locate(row);
}

void Converter::Count(const Cell& cell, const Reading& reading, std::int64_t line,
                      ColumnStats& stats) {
  const auto add = [&](auto fact) { stats.Add(fact, line, cell.text); };
  add(reading.kind);
  if (reading.clue != Clue::kNone) add(reading.clue);
  if (cell.form == Form::kLiteral) add(Trait::kLiteral);
  if (cell.form == Form::kNested) add(Trait::kNested);
  switch (reading.kind) {
    case Kind::kMarker:
      if (!cell.text.empty()) add(Trait::kNullWord);
      break;
    case Kind::kText:
      if (cell.form == Form::kBare) add(Trait::kBareText);
      if (cell.form == Form::kQuoted && IsMarker(cell.text)) add(Trait::kQuotedMarker);
      break;
    case Kind::kDouble:
      if (!AsLong(*reading.value)) add(Trait::kFraction);
      if (reading.clue == Clue::kDecimalComma && IsNoList(cell.text)) add(Trait::kNoList);
      if (cell.column == layout_.key && cell.form == Form::kBare &&
          !PrintsAs(*reading.value, cell.text)) {
        add(Trait::kRespelt);
      }
      [[fallthrough]];
    case Kind::kLong:
      // Commas are a matter of the notation.
      if (cell.form == Form::kEnclosed && cell.text.find(',') == std::string_view::npos &&
          !PrintsAs(*reading.value, cell.text)) {
        add(Trait::kRespelt);
      }
      break;
    default:
      if (reading.has_short_year) add(Trait::kShortYear);
  }
}

bool Converter::PrintsAs(const Value& value, std::string_view text) {
  printed_.clear();
  client::AppendDisplayText(printed_, value);
  return printed_ == text;
}

// A cell of CSV is text unless an export would have written its value just so.
std::optional<Value> Converter::AsItsOwnType(const Cell& cell, const Reading& reading) {
  const Kind kind = reading.kind;
  const bool is_typed =
      kind == Kind::kLong || kind == Kind::kDouble || kind == Kind::kBool || kind == Kind::kTime;
  if (cell.form != Form::kLiteral) {
    return is_typed && PrintsAs(*reading.value, cell.text) ? *reading.value
                                                           : Value::String(cell.text);
  }
  const bool is_kept = !reading.is_rounded || layout_.columns[cell.column].may_round;
  return is_typed && is_kept ? reading.value : std::nullopt;
}

bool Converter::Store(const Cell& cell, const Reading& reading) {
  const Column& column = layout_.columns[cell.column];
  std::optional<Value>& value = values_[field_of_[cell.column]];
  if (column.type == ColumnType::kAny) return (value = AsItsOwnType(cell, reading)).has_value();
  const Kind kind = reading.kind;
  if (kind == Kind::kMarker) return true;
  if (reading.clue != Clue::kNone && Contradicts(reading.clue, column.notation)) return false;
  const bool is_type_forced = column.type_source == Column::Source::kFlag;
  const bool is_number =
      kind == Kind::kLong || kind == Kind::kDouble ||
      (is_type_forced && reading.value && (kind == Kind::kIdentifier || kind == Kind::kAdorned));
  switch (column.type) {
    case ColumnType::kLong:
      if (is_number && !reading.is_rounded) value = AsLong(*reading.value);
      break;
    case ColumnType::kDouble:
      if (is_number) value = AsDouble(reading, cell.text, column.may_round);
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

Status Converter::AppendName() {
  if (naming_) return naming_->AppendName(name_, values_);
  name_ = values_[field_of_[layout_.key]]->bytes();
  if (IsSchemaFile(name_)) return Invalid("{} is the name of a schema file", Quote(name_));
  return CheckName(name_);
}

Status Converter::Locate(const Row& row) {
  const std::size_t last_key = layout_.sorting_key.value_or(layout_.key);
  for (const std::size_t key : {layout_.key, last_key}) {
    if (const table::Cell& value = values_[field_of_[key]]; !value || *value == Value::String("")) {
      return Refuse(row, {key}, "the key has no value; every row needs one");
    }
  }
  name_.clear();
  if (const Status named = AppendName(); !named) {
    std::vector<std::size_t> keys = {layout_.key};
    if (layout_.sorting_key) keys.push_back(last_key);
    return Refuse(row, keys, named.error().detail);
  }
  partition_.clear();
  if (naming_) SHEAF_TRY(naming_->AppendPartition(partition_, values_));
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

}  // namespace sheaf::importing
