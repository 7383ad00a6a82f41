#include "api/frames/frame_layout.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "api/frames/text_cells.h"
#include "base/text.h"
#include "model/names.h"
#include "model/numbers.h"
#include "table/columns/conversion.h"

namespace sheaf::frames {
namespace {

using table::Cell;

constexpr std::string_view kUnnamedKey = "idx";

Status CheckColumnName(std::string_view name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  const auto is_allowed = [&](char c) {
    return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
  };
  if (name.empty() || is_digit(name.front()) || !std::ranges::all_of(name, is_allowed)) {
    return Invalid(
        "{} is not a valid column name; rename it with letters, digits and '_', and no digit first",
        Quote(name));
  }
  return CheckWritableAttribute(name);
}

using FieldsByName = std::unordered_map<std::string_view, const Field*>;

FieldsByName ByName(const Schema& schema) {
  FieldsByName fields;
  for (const Field& field : schema.fields) fields.emplace(field.name, &field);
  return fields;
}

bool IsTextOf(FieldType type, std::string_view text) {
  BlobStore blobs;
  std::string converted;
  const Result<Value> value = ParseCellText(text, type, blobs);
  return value && table::ConvertCell(*value, type, converted);
}

Result<Value> ValueOfCell(const Value& cell, FieldType type, BlobStore& blobs) {
  if (!TravelsAsText(type)) return cell;
  if (cell.type() == Value::Type::kTimestamp) return DateOfMidnight(cell.as_time(), blobs);
  return ParseCellText(cell.bytes(), type, blobs);
}

}  // namespace

Result<FrameLayout> FrameLayout::Of(const FrameReader& frame, const Schema& stored,
                                    const TableBefore& before) {
  if (frame.columns().empty()) return Invalid("a frame needs a column besides its indices");
  FrameLayout layout(frame);
  SHEAF_TRY(layout.AddKeys(stored));
  SHEAF_TRY(layout.AddColumns());
  SHEAF_TRY(layout.AdoptTypes(stored, before.replaced));
  SHEAF_TRY(layout.KeepLongPartitions(stored, before));
  return layout;
}

Status FrameLayout::AddKeys(const Schema& stored) {
  const auto& indices = frame_->indices();
  if (!indices.empty()) schema_.key = indices[0].name;
  if (schema_.key.empty()) schema_.key = stored.key.empty() ? kUnnamedKey : stored.key;
  schema_.fields.push_back(
      {schema_.key, indices.empty() ? FieldType::kLong : indices[0].type, false});

  if (indices.size() == 2) {
    schema_.sorting_key = indices[1].name.empty() ? stored.sorting_key : indices[1].name;
    if (schema_.sorting_key.empty() || schema_.sorting_key == schema_.key) {
      return Invalid("the second index is the sorting key; give it a name of its own");
    }
    schema_.fields.push_back({schema_.sorting_key, indices[1].type, false});
  } else if (!stored.sorting_key.empty()) {
    return Invalid("the table has the sorting key {}; make it the frame's second index",
                   Quote(stored.sorting_key));
  }
  for (std::size_t i = 0; i < indices.size(); ++i) targets_.push_back(i);
  return {};
}

Status FrameLayout::AddColumns() {
  for (const auto& [name, type] : frame_->columns()) {
    if (name == schema_.key || (keys() == 2 && name == schema_.sorting_key)) {
      targets_.push_back(name == schema_.key ? 0 : 1);
    } else {
      targets_.push_back(schema_.fields.size());
      schema_.fields.push_back({std::string(name), type});
    }
  }
  for (const Field& column : schema_.fields) SHEAF_TRY(CheckColumnName(column.name));
  for (const auto& label : frame_->labels()) SHEAF_TRY(CheckColumnName(label.name));
  return {};
}

Status FrameLayout::AdoptTypes(const Schema& stored, const Schema& replaced) {
  const FieldsByName in_stored = ByName(stored);
  const FieldsByName in_replaced = ByName(replaced);
  const auto adopt = [](Field& field, const Field& namesake) {
    field.type = namesake.type;
    field.scale = namesake.scale;
  };
  std::vector<const Field*> candidates(schema_.fields.size());
  for (std::size_t i = 0; i < schema_.fields.size(); ++i) {
    Field& field = schema_.fields[i];
    const bool is_text = field.type == FieldType::kString;
    if (const auto now = in_stored.find(field.name); now != in_stored.end()) {
      const FieldType type = now->second->type;
      if (is_text ? TravelsAsText(type)
                  : field.type == FieldType::kTimestamp && type == FieldType::kDate) {
        adopt(field, *now->second);
      }
    } else if (const auto before = in_replaced.find(field.name);
               is_text && before != in_replaced.end() && TravelsAsText(before->second->type)) {
      candidates[i] = before->second;
    }
  }
  if (std::ranges::count(candidates, nullptr) == std::ssize(candidates)) return {};
  return frame_->ForEachRow([&](std::span<const Cell> cells) {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Field*& candidate = candidates[targets_[i]];
      if (candidate != nullptr && cells[i] && cells[i]->type() == Value::Type::kString &&
          IsTextOf(candidate->type, cells[i]->bytes())) {
        adopt(schema_.fields[targets_[i]], *std::exchange(candidate, nullptr));
      }
    }
    return Status();
  });
}

Status FrameLayout::KeepLongPartitions(const Schema& stored, const TableBefore& before) {
  for (const std::string& name : before.partition_by) {
    const Field* namesake = stored.Find(name);
    if (namesake == nullptr) namesake = before.replaced.Find(name);
    const auto& columns = frame_->columns();
    const auto column = std::ranges::find(columns, name, &FrameReader::Column::name);
    if (namesake == nullptr || namesake->type != FieldType::kLong || column == columns.end() ||
        column->type != FieldType::kDouble) {
      continue;
    }
    const std::size_t at = frame_->indices().size() + (column - columns.begin());
    bool is_whole = true;
    SHEAF_TRY(frame_->ForEachRow([&](std::span<const Cell> cells) {
      is_whole = is_whole && (!cells[at] || ExactInt(*cells[at]));
      return Status();
    }));
    if (is_whole) schema_.fields[targets_[at]].type = FieldType::kLong;
  }
  return {};
}

Schema FrameLayout::SchemaWithLabels() const {
  Schema schema = schema_;
  std::unordered_set<std::string_view> names;
  for (const Field& column : schema_.fields) names.insert(column.name);
  for (const auto& [name, type] : frame_->labels()) {
    if (names.insert(name).second) schema.fields.push_back({std::string(name), type});
  }
  return schema;
}

table::RowSource FrameLayout::Rows(std::int64_t first_row) const {
  return [this, first_row](table::RowFitter& fitter, absl::FunctionRef<Status()> take) {
    std::int64_t next_row = first_row;
    return frame_->ForEachRow([&](std::span<const Cell> cells) -> Status {
      if (frame_->indices().empty()) SHEAF_TRY(fitter.Set(0, Value::Int(next_row++)));
      SHEAF_TRY(SetRow(cells, fitter));
      return take();
    });
  };
}

Status FrameLayout::SetRow(std::span<const Cell> cells, table::RowFitter& fitter) const {
  const std::size_t indices = frame_->indices().size();
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const std::size_t target = targets_[i];
    const Field& field = schema_.fields[target];
    if (i >= indices && target < keys()) {
      if (cells[i] == (indices == 0 ? fitter.row()[0] : cells[target])) continue;
      return Invalid("the column {} has a key's name and other values; make it the index",
                     Quote(field.name));
    }
    if (!cells[i]) {
      SHEAF_TRY(fitter.Set(target, std::nullopt));
      continue;
    }
    Result<Value> value = ValueOfCell(*cells[i], field.type, fitter.blobs());
    if (!value) return table::InColumn(field, std::move(value.error()));
    SHEAF_TRY(fitter.Set(target, *value));
  }
  return {};
}

}  // namespace sheaf::frames
