#include "table/write/row_layout.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "store/keys/names.h"

namespace sheaf::table {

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
  std::vector<bool> used(spec_->columns.size());
  for (const std::string& name : spec_->partition_by) {
    SHEAF_ASSIGN(const std::size_t column, Find("partition column", name));
    if (used[column]) return Invalid("the partition column {} is given twice", Quote(name));
    if (name.find_first_of("=/") != std::string::npos) {
      return Invalid("the name of the partition column {} holds '=' or '/'; rename it",
                     Quote(name));
    }
    used[column] = true;
    partitions_.push_back(column);
  }
  return {};
}

Status RowLayout::FindCounters() {
  counters_.resize(spec_->columns.size());
  for (const std::string& name : spec_->counters) {
    SHEAF_ASSIGN(const std::size_t column, Find("counter", name));
    const FieldType type = spec_->columns[column].type;
    if (type != FieldType::kLong && type != FieldType::kDouble) {
      return Invalid("the counter {} has type {}; it must be long or double", Quote(name),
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

Status RowLayout::AppendKey(std::string& out, std::string_view role, std::size_t column,
                            std::span<const Cell> row) const {
  const std::size_t start = out.size();
  if (row[column] && row[column]->type() == Value::Type::kBlob) {
    return Invalid("the {} is a blob; use another type", role);
  }
  if (row[column]) AppendKeyText(out, *row[column], spec_->spelling);
  if (out.size() == start) {
    // Frames' clients look for these words.
    return Invalid("invalid input. {} \"{}\" should not be empty", role,
                   spec_->columns[column].name);
  }
  return {};
}

Status RowLayout::AppendName(std::string& out, std::span<const Cell> row) const {
  const std::size_t start = out.size();
  SHEAF_TRY(AppendKey(out, "key", key_, row));
  if (sorting_key_) {
    const std::size_t period = out.size();
    out.push_back(store::kKeySeparator);
    SHEAF_TRY(AppendKey(out, "sorting key", *sorting_key_, row));
    if (spec_->buckets != 0) {
      std::string suffix = "_";
      AppendInt(suffix, BucketOf(std::string_view(out).substr(period + 1), spec_->buckets));
      out.insert(period, suffix);
    }
  }
  const std::string_view name = std::string_view(out).substr(start);
  if (IsSchemaFile(name)) {
    return Invalid("the key {} is the name of a schema file; choose another", Quote(name));
  }
  if (Status valid = CheckName(name); !valid) {
    return Within("the key cannot name an item", std::move(valid.error()));
  }
  return {};
}

Status RowLayout::AppendPartition(std::string& out, std::span<const Cell> row) const {
  for (const std::size_t column : partitions_) {
    const std::string& name = spec_->columns[column].name;
    if (row[column] && row[column]->type() == Value::Type::kBlob) {
      return Invalid("the partition column {} holds a blob; use another type", Quote(name));
    }
    if (column != partitions_.front()) out.push_back('/');
    out.append(name).push_back('=');
    AppendPartitionText(out, row[column]);
  }
  return {};
}

}  // namespace sheaf::table
