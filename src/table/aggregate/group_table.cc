#include "table/aggregate/group_table.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <new>
#include <utility>

#include "base/hash.h"
#include "base/limits.h"
#include "base/text.h"
#include "table/columns/conversion.h"

namespace sheaf::table {
namespace {

// About what an allocation costs beyond its bytes, or an entry in the hash table.
constexpr std::size_t kGroupOverheadBytes = 32;

// The common types are written anew, which is quicker than a copy so soon after their reading.
void SetGroupKey(const Value& value, Value& key) {
  if (value.type() == Value::Type::kInt) {
    key = Value::Int(value.as_int());
  } else if (value.type() == Value::Type::kString) {
    key = Value::String(value.bytes());
  } else if (value.type() == Value::Type::kDouble) {
    key = Value::Double(std::isnan(value.as_double()) ? NAN : value.as_double() + 0.0);
  } else {
    key = value;
  }
}

std::optional<Value::Type> ReadyTypeOf(const Field& field) {
  using enum Value::Type;
  for (const Value::Type type : {kInt, kDouble, kBool, kString, kBlob, kTimestamp}) {
    if (FieldTypeOf(type) == field.type) return type;
  }
  return std::nullopt;
}

std::uint64_t BitsToHash(const Value& value) {
  if (value.has_bytes()) return Hash(value.bytes());
  using enum Value::Type;
  const Value::Type type = value.type();
  if (type == kInt) return value.as_int();
  if (type == kDouble) return std::bit_cast<std::uint64_t>(value.as_double());
  if (type == kTimestamp) return absl::HashOf(value.as_time().seconds, value.as_time().nanos);
  if (type != kDecimal) return type == kBool && value.as_bool();
  const Decimal decimal = value.as_decimal();
  return absl::HashOf(static_cast<std::uint64_t>(decimal.coefficient()),
                      static_cast<std::uint64_t>(decimal.coefficient() >> 64), decimal.exponent());
}

bool CanAggregate(AggregateFunction function, const Value& value) {
  if (AddsUp(function)) return value.is_number();
  return !IsExtreme(function) || value.type() < Value::Type::kList;
}

[[gnu::cold, gnu::noinline]] Failure CannotAggregate(const Row& row, const Aggregate& aggregate,
                                                     const Value& value) {
  return Invalid(
      "{} takes {}, and the item {} in {} has a value of type {} there; correct the item, or "
      "filter it out",
      Quote(aggregate.text), AddsUp(aggregate.function) ? "numbers" : "values that have an order",
      Quote(row.item.name), Quote(row.directory.text()), TypeName(value.type()));
}

}  // namespace

std::size_t GroupTable::KeyHash::operator()(Key key) const {
  std::size_t hash = 0;
  for (const Value& value : key) hash = absl::HashOf(hash, BitsToHash(value));
  return hash;
}

bool GroupTable::KeyEquality::operator()(Key a, Key b) const { return std::ranges::equal(a, b); }

GroupTable::GroupTable(const Aggregation& aggregation, const AggregateInput& input)
    : aggregation_(aggregation),
      is_strict_(input.is_strict),
      row_key_(aggregation.group_by.size()) {
  columns_.reserve(input.fields.size());
  for (const Field& field : input.fields) {
    columns_.push_back({CellReader(field), FindSystemAttribute(field.name), 0, ReadyTypeOf(field)});
  }
  const auto column_of = [&](const std::string& name) -> const Column* {
    return &columns_[std::ranges::lower_bound(input.fields, name, {}, &Field::name) -
                     input.fields.begin()];
  };
  key_columns_.reserve(aggregation.group_by.size());
  for (const std::string& name : aggregation.group_by) key_columns_.push_back(column_of(name));
  terms_.reserve(aggregation.aggregates.size());
  for (const Aggregate& aggregate : aggregation.aggregates) {
    const Column* const column = aggregate.column.empty() ? nullptr : column_of(aggregate.column);
    terms_.push_back({aggregate.function, column,
                      column && is_strict_ ? column->reader.field().scale : std::nullopt});
  }
  if (key_columns_.empty()) AddEntry({});
}

[[gnu::noinline]] Status GroupTable::ConvertStrictly(const Row& row, Column& column) {
  SHEAF_TRY(column.reader.Read(row, column.cell));
  const std::optional<int> scale = column.reader.field().scale;
  if (!scale || !column.cell || column.cell->type() != Value::Type::kDecimal) return {};
  const Decimal decimal = column.cell->as_decimal();
  if (decimal.ToScaled(*scale)) return {};
  return column.reader.Unreadable(
      row, fmt::format("{}, which does not fit {} digits with a scale of {},", decimal.ToText(),
                       limits::kDecimalDigits, *scale));
}

[[gnu::noinline]] void GroupTable::ConvertLeniently(Column& column) {
  const FieldType type = column.reader.field().type;
  if (!column.cell || !column.cell->is_number() || !IsNumber(type)) return;
  std::string unused;
  if (const Cell converted = ConvertCell(*column.cell, type, unused)) column.cell = converted;
}

[[gnu::noinline]] PartialGroup& GroupTable::AddEntry(std::vector<Value> key) {
  bytes_ += sizeof(PartialGroup) + 3 * kGroupOverheadBytes + terms_.size() * sizeof(Partial);
  for (const Value& value : key) {
    bytes_ += sizeof value + (value.has_bytes() ? value.bytes().size() + kGroupOverheadBytes : 0);
  }
  groups_.push_back({std::move(key), std::vector<Partial>(terms_.size())});
  return groups_.back();
}

PartialGroup& GroupTable::GroupOf(Key key) {
  if (key.empty()) return groups_.front();
  if (const auto found = by_key_.find(key); found != by_key_.end()) return *found->second;
  std::vector<Value> kept(key.begin(), key.end());
  for (Value& value : kept) value = Retain(value, key_bytes_);
  PartialGroup& group = AddEntry(std::move(kept));
  by_key_.emplace(Key(group.key), &group);
  return group;
}

inline void GroupTable::Accumulate(PartialGroup& group, std::size_t term, const Value& value,
                                   std::int64_t count) {
  const AggregateFunction function = terms_[term].function;
  Partial& partial = group.partials[term];
  const std::size_t held = partial.held_bytes();
  if (partial.TryAdd(function, value, count, terms_[term].scale)) [[likely]] {
    bytes_ += partial.held_bytes() - held;
    return;
  }
  std::swap(AddEntry(group.key).partials[term], partial);
  partial.TryAdd(function, value, count);
}

[[gnu::flatten]] Result<std::size_t> GroupTable::Add(const Row& row) {
  const std::size_t before = bytes_;
  for (Column& column : columns_) {
    // It is built in place, since copying a value that was just written stalls the processor.
    new (&column.cell)
        Cell(column.system ? row.item.System(*column.system)
                           : row.item.attributes.Find(column.reader.field().name, column.hint));
    if (column.cell && column.cell->type() == column.ready) [[likely]]
      continue;
    if (is_strict_) {
      SHEAF_TRY(ConvertStrictly(row, column));
    } else {
      ConvertLeniently(column);
    }
    if (!column.cell) column.cell = Value::Null();
  }
  for (std::size_t i = 0; i < row_key_.size(); ++i)
    SetGroupKey(*key_columns_[i]->cell, row_key_[i]);
  PartialGroup& group = GroupOf(row_key_);
  const Value any_row;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const Value& value = terms_[i].column != nullptr ? *terms_[i].column->cell : any_row;
    if (value.is_null()) continue;
    if (!CanAggregate(terms_[i].function, value)) [[unlikely]] {
      return CannotAggregate(row, aggregation_.aggregates[i], value);
    }
    Accumulate(group, i, value, 1);
  }
  return bytes_ - before;
}

void GroupTable::AddAll(const GroupTable& other) {
  for (const PartialGroup& theirs : other.groups_) {
    PartialGroup& ours = GroupOf(theirs.key);
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      const Partial& partial = theirs.partials[i];
      if (partial.count() != 0) Accumulate(ours, i, partial.value(), partial.count());
    }
  }
}

}  // namespace sheaf::table
