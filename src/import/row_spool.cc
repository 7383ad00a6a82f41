#include "import/row_spool.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "base/json_writer.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/value_json.h"

namespace sheaf::importing {
namespace {

constexpr std::uint64_t kMostSpooledBytes = limits::kGiB;

// The type of value that WriteRows takes without a tag in this column.
std::optional<Value::Type> UntaggedTypeOf(const Column& column) {
  using enum Value::Type;
  if (column.type == FieldType::kDate && !column.keeps_values) return kString;
  for (const Value::Type type : {kInt, kDouble, kBool, kString, kTimestamp}) {
    if (FieldTypeOf(type) == column.type) return type;
  }
  return std::nullopt;
}

void AppendUntaggedCell(std::string& out, const Value& value) {
  const Value::Type type = value.type();
  if (type == Value::Type::kInt) return AppendInt(out, value.as_int());
  if (type == Value::Type::kString) return AppendJsonString(out, value.bytes());
  if (type == Value::Type::kBool) {
    out.append(value.as_bool() ? "true" : "false");
    return;
  }
  if (type == Value::Type::kTimestamp) {
    AppendTimestamp(out.append("\""), value.as_time());
  } else if (std::isfinite(value.as_double())) {
    return AppendDouble(out, value.as_double());
  } else {
    AppendDouble(out.append("\""), value.as_double());
  }
  out.push_back('"');
}

}  // namespace

// Others need room too, and a scratch folder may lie in memory.
RowSpool::RowSpool()
    : capacity_(std::clamp<std::uint64_t>(File::ScratchRoom() / 4, Sorter::kRunBytes,
                                          kMostSpooledBytes)) {}

Status RowSpool::Add(const Converter& row) {
  const Layout& layout = row.layout();
  if (size_++ == 0) {
    untagged_types_.clear();
    for (const Column& column : layout.columns) {
      if (column.type != FieldType::kNull) untagged_types_.push_back(UntaggedTypeOf(column));
    }
  }
  SHEAF_TRY(store::KeyCodec(0, row.key_rule()).Locate(row.name(), item_key_, item_name_));
  key_.assign(row.partition()).append(1, '\0').append(item_key_.bytes().substr(store::kTableBytes));
  encoded_.clear();
  if (layout.is_by_name()) {
    AppendPut(encoded_, row);
  } else {
    AppendRow(encoded_, row);
  }
  return rows_.Add(key_, encoded_);
}

Status RowSpool::Drain(absl::FunctionRef<Status(std::string_view, std::string_view)> visit) {
  size_ = 0;
  return rows_.Drain(visit);
}

// Rows are encoded by hand, since JsonWriter takes nearly twice as long over each.
void RowSpool::AppendRow(std::string& out, const Converter& row) const {
  const std::span<const table::Cell> values = row.values();
  for (std::size_t i = 0; i < values.size(); ++i) {
    out.push_back(i == 0 ? '[' : ',');
    if (!values[i]) {
      out.append("null");
    } else if (values[i]->type() == untagged_types_[i]) {
      AppendUntaggedCell(out, *values[i]);
    } else {
      AppendTypedValue(out, *values[i]);
    }
  }
  out.push_back(']');
}

// No column is empty in a layout by name, so each has its value at its own index.
void RowSpool::AppendPut(std::string& out, const Converter& row) {
  JsonWriter json(out);
  json.BeginObject().Key("Put").BeginObject().Member("Key", row.name()).Key("Item").BeginObject();
  for (std::size_t i = 0; i < row.values().size(); ++i) {
    const table::Cell& value = row.values()[i];
    if (!value || i == row.layout().key) continue;
    AppendTypedValue(json.Key(row.layout().columns[i].name).BeginRaw(), *value);
  }
  json.EndObject().EndObject().EndObject();
}

}  // namespace sheaf::importing
