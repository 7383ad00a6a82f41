#include "table/columns/row_fitter.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "model/numbers.h"
#include "table/columns/conversion.h"

namespace sheaf::table {

std::vector<Field> ColumnsInTable(std::span<const Field> incoming, const Schema& merged) {
  std::unordered_map<std::string_view, const Field*> by_name;
  for (const Field& field : merged.fields) by_name.emplace(field.name, &field);
  std::vector<Field> columns;
  for (const Field& field : incoming) {
    columns.push_back(field.type == FieldType::kNull ? field : *by_name.at(field.name));
  }
  return columns;
}

Failure InColumn(const Field& column, Error error) {
  return Within(fmt::format("the {} column {}", NameOf(column.type), Quote(column.name)),
                std::move(error));
}

RowFitter::RowFitter(const WriteSpec& spec)
    : columns_(spec.columns), scales_(columns_.size()), row_(columns_.size()) {
  std::unordered_set<std::string_view> names{spec.key, spec.sorting_key};
  names.insert(spec.partition_by.begin(), spec.partition_by.end());
  names.insert(spec.counters.begin(), spec.counters.end());
  for (const Field& column : columns_) {
    std::optional<Value::Type>& native = native_.emplace_back();
    using enum Value::Type;
    for (const Value::Type type : {kInt, kDouble, kBool, kString, kTimestamp}) {
      if (FieldTypeOf(type) == column.type) native = type;
    }
    needs_its_type_.push_back(names.contains(column.name));
    keeps_longs_.push_back(spec.declared == nullptr && column.type == FieldType::kDouble &&
                           needs_its_type_.back() &&
                           std::ranges::count(spec.partition_by, column.name) != 0);
  }
}

Status RowFitter::Convert(std::size_t column, Cell& fitted) {
  const FieldType type = columns_[column].type;
  const Value given = fitted.value_or(Value::Null());
  if (given.is_null()) {
    if (needs_its_type_[column]) fitted.reset();
    return {};
  }
  if (keeps_longs_[column] && given.type() == Value::Type::kInt) return {};
  fitted = ConvertCell(given, type, converted_);
  if (!fitted) {
    return Invalid("it has {} in the {} column {}; correct the value, or change the column's type",
                   DescribeMisfit(given, type), NameOf(type), Quote(columns_[column].name));
  }
  if (IsArray(type) && fitted->bytes().data() == converted_.data())
    fitted = Retain(*fitted, blobs_);
  NoteScale(column, *fitted);
  return {};
}

Status RowFitter::SetUnconverted(std::size_t column, const Value& value) {
  if (needs_its_type_[column]) return Set(column, value);
  row_[column] = value;
  NoteScale(column, value);
  return {};
}

void RowFitter::NoteScale(std::size_t column, const Value& value) {
  if (!columns_[column].scale || !value.is_number()) return;
  if (const Result<Decimal> decimal = ToDecimal(value)) {
    scales_[column] = std::max(scales_[column], std::min(decimal->scale(), kLargestScale));
  }
}

void RowFitter::RaiseScales(Schema& incoming) const {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (!columns_[i].scale || scales_[i] <= columns_[i].scale) continue;
    incoming.fields[i].type = FieldType::kDecimal;
    incoming.fields[i].scale = scales_[i];
  }
}

}  // namespace sheaf::table
