#include "api/v3io/tables/column_blocks.h"

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"

namespace sheaf::v3io {
namespace {

using serve::Members;

using table::FieldType;

constexpr std::uint32_t kBlockRows = 4096;

std::optional<std::int64_t> MicrosOf(Timestamp time) {
  const __int128 micros = __int128{time.seconds} * 1'000'000 + time.nanos / 1000;
  if (micros < INT64_MIN || micros > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(micros);
}

template <typename T>
void AppendEach(std::string& out, std::span<const std::int64_t> numbers) {
  out.resize(out.size() + numbers.size() * sizeof(T));
  char* next = out.data() + out.size() - numbers.size() * sizeof(T);
  for (const std::int64_t number : numbers) {
    StoreLittle(std::exchange(next, next + sizeof(T)), static_cast<T>(number));
  }
}

}  // namespace

Result<std::optional<std::vector<table::Field>>> ColumnsMember(const Members& members) {
  SHEAF_ASSIGN(const auto json, members.Array("Columns", limits::kAttributesPerItem));
  if (!json) return std::nullopt;
  if (members.json().Find("AttributesToGet")) {
    return Invalid("Columns and AttributesToGet ask for different replies; send one of them");
  }
  Result<std::vector<table::Field>> fields = table::ParseFields(*json);
  if (!fields) return Within("Columns", std::move(fields.error()));
  for (const table::Field& field : *fields) {
    if (field.unknown_type.empty()) continue;
    return Invalid("the column {} has the type {}; use long, double, string, boolean or timestamp",
                   Quote(field.name), Quote(field.unknown_type));
  }
  return *std::move(fields);
}

ColumnBlocks::ColumnBlocks(std::span<const table::Field> fields) {
  for (const table::Field& field : fields) columns_.push_back({table::CellReader(field)});
}

Result<std::size_t> ColumnBlocks::Add(const table::Row& row) {
  std::size_t bytes = 1 + columns_.size() * (1 + sizeof(std::int64_t));
  table::Cell cell;
  for (Column& column : columns_) {
    SHEAF_TRY(column.reader.Read(row, cell));
    const Value value = cell.value_or(Value::Int(0));
    std::int64_t number = value.as_int();
    if (const FieldType type = column.reader.field().type; type == FieldType::kString) {
      if (cell) column.text.append(value.bytes());
      bytes += value.bytes().size();
      number = std::ssize(column.text);
    } else if (type == FieldType::kDouble && value.type() == Value::Type::kInt) {
      number = std::bit_cast<std::int64_t>(static_cast<double>(number));
    } else if (type == FieldType::kTimestamp && cell) {
      const std::optional<std::int64_t> micros = MicrosOf(value.as_time());
      if (!micros) return column.reader.Unreadable(row, "a time over 290,000 years away");
      number = *micros;
    }
    column.nulls.push_back(static_cast<char>(!cell));
    column.values.push_back(number);
  }
  if (++rows_ == kBlockRows) EndBlock();
  return bytes;
}

void ColumnBlocks::EndBlock() {
  if (rows_ == 0) return;
  AppendLittle(blocks_, std::exchange(rows_, 0));
  for (Column& column : columns_) {
    blocks_.append(column.nulls.data(), column.nulls.size());
    switch (column.reader.field().type) {
      case FieldType::kNull: break;
      case FieldType::kBoolean: AppendEach<std::uint8_t>(blocks_, column.values); break;
      case FieldType::kString:
        AppendLittle(blocks_, std::uint32_t{0});
        AppendEach<std::uint32_t>(blocks_, column.values);
        blocks_.append(column.text);
        break;
      default: AppendEach<std::int64_t>(blocks_, column.values);
    }
    column.nulls.clear();
    column.values.clear();
    column.text.clear();
  }
}

void ColumnBlocks::AppendTo(std::string& out) {
  EndBlock();
  out.append(blocks_);
}

}  // namespace sheaf::v3io
