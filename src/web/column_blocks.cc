#include "web/column_blocks.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"

namespace sheaf::web {
namespace {

using query::FieldType;

constexpr std::uint32_t kBlockRows = 4096;

std::optional<std::int64_t> MicrosOf(Timestamp time) {
  const __int128 micros = __int128{time.seconds} * 1'000'000 + time.nanos / 1000;
  if (micros < INT64_MIN || micros > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(micros);
}

}  // namespace

Result<std::optional<std::vector<query::Field>>> ColumnsMember(const Members& members) {
  SHEAF_ASSIGN(const auto json, members.Array("Columns", limits::kAttributesPerItem));
  if (!json) return std::nullopt;
  if (members.json().Find("AttributesToGet")) {
    return Invalid("Columns and AttributesToGet ask for different replies; send one of them");
  }
  Result<std::vector<query::Field>> fields = query::ParseFields(*json);
  if (!fields) return Within("Columns", std::move(fields.error()));
  for (const query::Field& field : *fields) {
    if (field.unknown_type.empty()) continue;
    return Invalid("the column {} has the type {}; use long, double, string, boolean or timestamp",
                   Quote(field.name), Quote(field.unknown_type));
  }
  return *std::move(fields);
}

Result<std::size_t> ColumnBlocks::Add(const query::Row& row) {
  std::size_t bytes = 1 + fields_.size() * (1 + sizeof(std::int64_t));
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    Column& column = columns_[i];
    SHEAF_ASSIGN(const query::Cell cell, query::ReadCell(row, fields_[i]));
    column.nulls.push_back(static_cast<char>(!cell));
    const Value value = cell.value_or(Value::Int(0));
    switch (fields_[i].type) {
      case FieldType::kLong: AppendLittle(column.values, value.as_int()); break;
      case FieldType::kDouble:
        AppendLittle(column.values, value.type() == Value::Type::kInt
                                        ? static_cast<double>(value.as_int())
                                        : value.as_double());
        break;
      case FieldType::kBoolean: column.values.push_back(static_cast<char>(value.as_bool())); break;
      case FieldType::kTimestamp: {
        const std::optional<std::int64_t> micros = cell ? MicrosOf(value.as_time()) : 0;
        if (!micros) return query::Unreadable(row, fields_[i], "a time over 290,000 years away");
        AppendLittle(column.values, *micros);
        break;
      }
      case FieldType::kString:
        if (cell) column.text.append(value.bytes());
        bytes += value.bytes().size();
        AppendLittle(column.values, static_cast<std::uint32_t>(column.text.size()));
        break;
      case FieldType::kNull: break;
    }
  }
  if (++rows_ == kBlockRows) EndBlock();
  return bytes;
}

void ColumnBlocks::EndBlock() {
  if (rows_ == 0) return;
  AppendLittle(blocks_, std::exchange(rows_, 0));
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    Column& column = columns_[i];
    blocks_.append(column.nulls);
    if (fields_[i].type == FieldType::kString) AppendLittle(blocks_, std::uint32_t{0});
    blocks_.append(column.values).append(column.text);
    for (std::string* part : {&column.nulls, &column.values, &column.text}) part->clear();
  }
}

void ColumnBlocks::AppendTo(std::string& out) {
  EndBlock();
  out.append(blocks_);
}

}  // namespace sheaf::web
