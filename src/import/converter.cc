#include "import/converter.h"

#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "base/text.h"
#include "import/type_mismatch.h"
#include "model/names.h"
#include "model/numbers.h"
#include "table/columns/dates.h"

namespace sheaf::importing {
namespace {

using Kind = Reading::Kind;
using Clue = Reading::Clue;
using Form = Cell::Form;

// Zeros at the end of a decimal count towards its column's scale up to here, which leaves SQL's 38
// digits room for any long.
constexpr int kMostPaddedScale = 18;

// `text` has one comma.
bool IsNoList(std::string_view text) {
  const std::string_view whole = TakeUntil(text, ',');
  return whole == "-0" || (text.starts_with('0') && text.size() > 1);
}

bool FitsDecimal(const Reading& reading, std::string_view text) {
  // Most numbers are far from any limit.
  const double size = std::abs(reading.value->as_double());
  if (size != 0 && !(size > 1e-100 && size < 1e100)) {
    return Decimal::FromDouble(size).has_value();
  }
  if (!reading.is_rounded) return true;
  text = text.substr(0, text.find_first_of("eE"));
  const std::size_t first = text.find_first_of("123456789");
  return std::ranges::count_if(text.substr(first, text.find_last_of("123456789") + 1 - first),
                               [](char c) { return c >= '0' && c <= '9'; }) <=
         limits::kDecimalDigits;
}

}  // namespace

Converter::Converter(const Layout& layout, PathView table, std::vector<std::string> nulls)
    : layout_(layout), table_(table), nulls_(std::move(nulls)), cells_(layout) {
  for (const Column& column : layout.columns) {
    field_of_.push_back(values_.size());
    if (column.type != FieldType::kNull) values_.emplace_back();
  }
}

Result<std::unique_ptr<Converter>> Converter::Create(const Layout& layout, PathView table,
                                                     std::vector<std::string> nulls) {
  std::unique_ptr<Converter> converter(new Converter(layout, table, std::move(nulls)));
  if (layout.columns.empty() || layout.is_by_name()) return converter;
  SHEAF_ASSIGN(converter->spec_, layout.ToWriteSpec());
  SHEAF_ASSIGN(converter->naming_, table::RowLayout::Of(converter->spec_));
  return converter;
}

Status Converter::Convert(const Row& row, std::vector<ColumnStats>* column_stats) {
  if (!row.fault.empty()) return Invalid("line {}: {}", row.line, row.fault);
  static const Column undecided;
  std::ranges::fill(values_, std::nullopt);
  cells_.StartRow();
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
    if (cell.form == Form::kNull) {
      if (column_stats != nullptr)
        (*column_stats)[cell.column].Add(Trait::kNull, row.line, cell.text);
      if (StoresNull(column)) values_[field_of_[cell.column]] = Value::Null();
      continue;
    }
    const bool is_text = column.type == FieldType::kString && !column.keeps_values &&
                         column.takes_as_text(cell.form);
    if (is_text) {
      if (!column.drops_bare_markers || cell.form != Form::kBare || !IsMarker(cell.text)) {
        values_[field_of_[cell.column]] = Value::String(cell.text);
      }
      if (column_stats == nullptr) continue;
    }

    const Reading reading = cells_.Read(cell, column);
    if (column_stats != nullptr) Count(cell, reading, row.line, (*column_stats)[cell.column]);
    if (is_text || column.type == FieldType::kNull) continue;
    table::Cell& value = values_[field_of_[cell.column]];
    if (!cells_.Convert(cell, reading, value) && misfit == nullptr) misfit = &cell;
    if (column_stats != nullptr && value && value->type() == Value::Type::kDecimal) {
      CountScale(column, value->as_decimal(), (*column_stats)[cell.column]);
    }
  }
  if (misfit != nullptr) {
    const Reading reading = cells_.Read(*misfit, layout_.columns[misfit->column]);
    return Refuse(row, {misfit->column}, ExplainTypeMismatch(layout_, *misfit, reading));
  }
  return layout_.columns.empty() ? Status() : Locate(row);
}

// Programs write null for a missing number or string, so it is a value only where any value may be.
bool Converter::StoresNull(const Column& column) const {
  if (column.type == FieldType::kNull || column.is_in_paths || layout_.has_v3io_types) return false;
  return column.type == FieldType::kJson || layout_.states_types;
}

void Converter::Count(const Cell& cell, const Reading& reading, std::int64_t line,
                      ColumnStats& stats) {
  const auto add = [&](auto fact) { stats.Add(fact, line, cell.text); };
  const Kind kind = reading.kind;
  add(kind);
  if (reading.clue != Clue::kNone) add(reading.clue);
  if (cell.form == Form::kLiteral || cell.form == Form::kDecimal) add(Trait::kLiteral);
  if (cell.form == Form::kDecimal) add(Trait::kMarkedDecimal);
  if (cell.form == Form::kNested) add(Trait::kNested);
  if (kind == Kind::kLong || kind == Kind::kDouble) {
    CountNumber(cell, reading, line, stats);
  } else if (kind == Kind::kText || reading.is_nested()) {
    if (cell.form == Form::kBare) add(Trait::kBareText);
    if (cell.form == Form::kQuoted && IsMarker(cell.text)) add(Trait::kQuotedMarker);
    if (cell.form == Form::kQuoted && table::ParseDate(cell.text)) add(Trait::kStoredDate);
  } else if (kind == Kind::kMarker) {
    if (!cell.text.empty()) add(Trait::kNullWord);
  } else if (reading.is_past_64_bits) {
    add(Trait::kPastDouble);
    if (!reading.value || !FitsDecimal(reading, cell.text)) add(Trait::kPastDecimal);
  } else if (reading.has_short_year) {
    add(Trait::kShortYear);
  }
}

void Converter::CountNumber(const Cell& cell, const Reading& reading, std::int64_t line,
                            ColumnStats& stats) {
  const auto add = [&](Trait trait) { stats.Add(trait, line, cell.text); };
  const Value& number = *reading.value;
  if (reading.kind == Kind::kDouble) {
    if (reading.is_rounded || !AsLong(number)) add(Trait::kFraction);
    if (reading.is_rounded) add(Trait::kPastDouble);
    if (!FitsDecimal(reading, cell.text)) add(Trait::kPastDecimal);
    if (reading.clue == Clue::kDecimalComma && IsNoList(cell.text)) add(Trait::kNoList);
    if (cell.column == layout_.key && cell.form == Form::kBare &&
        !cells_.PrintsAs(number, cell.text)) {
      add(Trait::kRespelt);
    }
  } else if (!DoubleKeeps(number.as_int())) {
    add(Trait::kPastDouble);
  }
  // Commas are a matter of the notation.
  if (cell.form == Form::kEnclosed && cell.text.find(',') == std::string_view::npos &&
      !cells_.PrintsAs(number, cell.text)) {
    add(Trait::kRespelt);
  }
}

// The zeros of 19.90 show what a new column is meant for, but do not change one that exists.
void Converter::CountScale(const Column& column, const Decimal& decimal, ColumnStats& stats) const {
  if (column.type != FieldType::kDecimal) return;
  stats.AddScale(decimal.scale());
  if (!column.is_typed_in_table) stats.AddScale(std::min(cells_.written_scale(), kMostPaddedScale));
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
    if (!value(key) || (value(key)->has_bytes() && value(key)->bytes().empty())) {
      return Refuse(row, {key}, "the key has no value; every row needs one");
    }
    if (const Value& number = *value(key); layout_.is_declared &&
                                           number.type() == Value::Type::kDouble &&
                                           std::isnan(number.as_double())) {
      return Refuse(row, {key},
                    "a declared table's key cannot be NaN; correct it, or make a named table with "
                    "--v3io-names");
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
  if (!layout_.is_declared &&
      table_.text().size() + partition_.size() + name_.size() + slashes > limits::kPathBytes) {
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
