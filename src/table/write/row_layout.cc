#include "table/write/row_layout.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "store/catalog/definitions.h"
#include "store/keys/key_codec.h"

namespace sheaf::table {
namespace {

Status RequireSpelling(std::string_view role, const Field& column, const Value& value) {
  if (!value.has_bytes() || value.type() == Value::Type::kString) return {};
  return Invalid("the {} {} holds a {}; use another type{}", role, Quote(column.name),
                 TypeName(value.type()),
                 value.type() == Value::Type::kBlob ? ", or a declared table" : "");
}

}  // namespace

Result<RowLayout> RowLayout::Of(const WriteSpec& spec) {
  RowLayout layout(spec);
  SHEAF_TRY(layout.OrderColumns());
  if (spec.key.empty()) return Invalid("there is no key; say which column names the items");
  SHEAF_ASSIGN(layout.key_, layout.Find("key", spec.key));
  if (!spec.sorting_key.empty()) {
    SHEAF_ASSIGN(layout.sorting_key_, layout.Find("sorting key", spec.sorting_key));
  }
  if (layout.sorting_key_ == layout.key_) {
    return Invalid("{} is both the key and the sorting key; choose two columns", Quote(spec.key));
  }
  SHEAF_TRY(layout.FindPartitions());
  SHEAF_TRY(layout.FindCounters());
  return layout;
}

Status RowLayout::OrderColumns() {
  const std::vector<Field>& columns = spec_->columns;
  if (columns.size() > limits::kAttributesPerItem) {
    return Fail(Code::kTooLarge, "there are {} columns and the limit is {}", columns.size(),
                limits::kAttributesPerItem);
  }
  for (const Field& column : columns) SHEAF_TRY(CheckWritableAttribute(column.name));
  const auto name_of = [&](std::size_t i) -> std::string_view { return columns[i].name; };
  by_name_.resize(columns.size());
  std::iota(by_name_.begin(), by_name_.end(), 0);
  std::ranges::sort(by_name_, {}, name_of);
  if (const auto twin = std::ranges::adjacent_find(by_name_, {}, name_of); twin != by_name_.end()) {
    return Invalid("two columns are named {}; rename one", Quote(name_of(*twin)));
  }
  return {};
}

Result<std::size_t> RowLayout::Find(std::string_view role, std::string_view column) const {
  const auto name_of = [&](std::size_t i) -> std::string_view { return spec_->columns[i].name; };
  const auto found = std::ranges::lower_bound(by_name_, column, {}, name_of);
  if (found == by_name_.end() || name_of(*found) != column) {
    return Invalid("the {} {} is not among the columns; add it", role, Quote(column));
  }
  return *found;
}

Status RowLayout::FindPartitions() {
  SHEAF_TRY(store::CheckPartitionColumns(spec_->partition_by));
  for (const std::string& name : spec_->partition_by) {
    SHEAF_ASSIGN(const std::size_t column, Find("partition column", name));
    partitions_.push_back(column);
  }
  return {};
}

Status RowLayout::FindCounters() {
  counters_.resize(spec_->columns.size());
  for (const std::string& name : spec_->counters) {
    SHEAF_ASSIGN(const std::size_t column, Find("counter", name));
    const FieldType type = spec_->columns[column].type;
    if (!IsNumber(type)) {
      return Invalid("the counter {} has type {}; it must be long, double or decimal", Quote(name),
                     NameOf(type));
    }
    counters_[column] = true;
  }
  if (counters_[key_] || counters_[sorting_key_.value_or(key_)] ||
      std::ranges::any_of(partitions_, [&](std::size_t column) { return counters_[column]; })) {
    return Invalid("a key or a partition column cannot be a counter");
  }
  return {};
}

Status RowLayout::RequireKey(std::string_view role, std::size_t column,
                             std::span<const Cell> row) const {
  const Cell& cell = row[column];
  if (!cell || cell->is_null() || *cell == Value::String("")) {
    // Frames' clients look for these words.
    return Invalid("invalid input. {} \"{}\" should not be empty", role,
                   spec_->columns[column].name);
  }
  return spec_->declared != nullptr ? Status()
                                    : RequireSpelling(role, spec_->columns[column], *cell);
}

Status RowLayout::AppendName(std::string& out, std::span<const Cell> row) const {
  SHEAF_TRY(RequireKey("key", key_, row));
  if (sorting_key_) SHEAF_TRY(RequireKey("sorting key", *sorting_key_, row));
  return spec_->declared != nullptr ? AppendDeclaredName(out, row) : AppendSpelledName(out, row);
}

Status RowLayout::AppendDeclaredName(std::string& out, std::span<const Cell> row) const {
  const store::KeyRule& rule = *spec_->declared;
  store::KeyValues keys;
  SHEAF_TRY(SetDeclaredKey(rule, *row[key_], keys));
  AppendNameOfKey(out, rule, keys.key);
  if (!sorting_key_) return {};
  SHEAF_TRY(SetDeclaredSortingKey(rule, *row[*sorting_key_], keys));
  store::AppendNameOfSortingKey(out += store::kKeySeparator, keys.sorting_key);
  return {};
}

Status RowLayout::AppendSpelledName(std::string& out, std::span<const Cell> row) const {
  const std::size_t start = out.size();
  std::string sorting_key;
  if (sorting_key_) AppendKeyText(sorting_key, *row[*sorting_key_], spec_->spelling);
  AppendKeyText(out, *row[key_], spec_->spelling);
  store::AppendJoinedName(out, {}, sorting_key, spec_->buckets);
  const std::string_view name = std::string_view(out).substr(start);
  if (IsSchemaFile(name)) {
    return Invalid("the key {} is the name of a schema file; choose another", Quote(name));
  }
  if (Status valid = CheckName(name); !valid) {
    return Invalid("the key cannot name an item: {}; a declared table takes any key",
                   valid.error().detail);
  }
  return {};
}

Status RowLayout::AppendPartition(std::string& out, std::span<const Cell> row) const {
  const store::KeyRule* const declared = spec_->declared.get();
  for (std::size_t level = 0; level < partitions_.size(); ++level) {
    const Field& column = spec_->columns[partitions_[level]];
    Cell value = row[partitions_[level]];
    if (value && value->is_null()) value.reset();
    if (value && declared != nullptr) {
      SHEAF_ASSIGN(value, AsValueOf(declared->partition_by[level], *value));
    } else if (value) {
      SHEAF_TRY(RequireSpelling("partition column", column, *value));
    }
    if (level != 0) out.push_back('/');
    AppendPartitionName(out, declared != nullptr ? declared->layout : store::KeyLayout::kNamed,
                        column.name, value);
  }
  return {};
}

bool RowLayout::SpellsRoughly(const Value& key) const {
  return key.type() == (spec_->spelling == store::Spelling::kFrames ? Value::Type::kDouble
                                                                    : Value::Type::kTimestamp);
}

void RowLayout::SetIdentity(std::vector<Attribute>& identity, std::span<const Cell> row,
                            std::string_view name) const {
  identity.clear();
  if (spec_->declared != nullptr) return;
  const auto is_long = [&](std::size_t column) { return row[column]->type() == Value::Type::kInt; };
  const auto is_doubtful = [&](std::size_t column) {
    return spec_->columns[column].type == FieldType::kString &&
           (!row[column] || row[column] == Value::String("null") ||
            row[column]->bytes().find_first_of(std::string_view("/%\0", 3)) != std::string::npos);
  };
  const bool may_collide = SpellsRoughly(*row[key_]) ||
                           std::ranges::any_of(partitions_, is_doubtful) ||
                           (sorting_key_ && (SpellsRoughly(*row[*sorting_key_]) ||
                                             (!is_long(key_) && !is_long(*sorting_key_) &&
                                              std::ranges::count(name, store::kKeySeparator) > 1)));
  if (!may_collide) return;
  const auto add = [&](std::size_t column) {
    if (std::ranges::count(identity, spec_->columns[column].name, &Attribute::name) != 0) return;
    identity.push_back({spec_->columns[column].name, row[column].value_or(Value::Null())});
  };
  add(key_);
  if (sorting_key_) add(*sorting_key_);
  for (const std::size_t column : partitions_) add(column);
}

}  // namespace sheaf::table
