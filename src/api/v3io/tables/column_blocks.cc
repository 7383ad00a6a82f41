#include "api/v3io/tables/column_blocks.h"

#include <bit>
#include <span>
#include <utility>

#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/array.h"
#include "model/plain_json.h"
#include "table/columns/dates.h"

namespace sheaf::v3io {
namespace {

using serve::Members;

constexpr std::uint32_t kBlockRows = 4096;

std::optional<std::int64_t> MicrosOf(Timestamp time) {
  const __int128 micros = __int128{time.seconds} * 1'000'000 + time.nanos / 1000;
  if (micros < INT64_MIN || micros > INT64_MAX) return std::nullopt;
  return static_cast<std::int64_t>(micros);
}

template <typename T>
void AppendEach(std::string& out, std::span<const std::int64_t> numbers, std::size_t unit = 1) {
  out.resize(out.size() + numbers.size() * sizeof(T));
  char* next = out.data() + out.size() - numbers.size() * sizeof(T);
  const int shift = std::countr_zero(unit);
  for (const std::int64_t number : numbers) {
    StoreLittle(std::exchange(next, next + sizeof(T)), static_cast<T>(number >> shift));
  }
}

Status AppendDecimal(const table::Row& row, const table::CellReader& reader, const Decimal& decimal,
                     std::string& out) {
  const std::optional<int> scale = reader.field().scale;
  if (!scale) {
    out.append(decimal.ToText());
  } else if (const std::optional<__int128_t> units = decimal.ToScaled(*scale)) {
    AppendLittle(out, *units);
  } else {
    return reader.Unreadable(
        row, fmt::format("{}, which does not fit {} digits with a scale of {},", decimal.ToText(),
                         limits::kDecimalDigits, *scale));
  }
  return {};
}

}  // namespace

Result<std::optional<ColumnsRequest>> ColumnsMember(const Members& members) {
  SHEAF_ASSIGN(const auto json, members.Array("Columns", limits::kAttributesPerItem));
  SHEAF_ASSIGN(const bool is_aligned, members.Flag("Aligned"));
  if (!json && is_aligned) return Invalid("Aligned is for blocks; send Columns, or leave it out");
  if (!json) return std::nullopt;
  if (members.json().Find("AttributesToGet")) {
    return Invalid("Columns and AttributesToGet ask for different replies; send one of them");
  }
  Result<std::vector<Field>> fields = ParseFields(*json);
  if (!fields) return Within("Columns", std::move(fields.error()));
  for (const Field& field : *fields) {
    if (!field.unknown_type.empty()) return UnknownFieldType(field.name, field.unknown_type);
  }
  return ColumnsRequest{*std::move(fields), is_aligned};
}

void AppendColumnsHead(std::string& body, const ColumnsRequest& request, std::string_view marker) {
  AppendLittle(body, static_cast<std::uint32_t>(marker.size()));
  body.append(marker);
  if (request.is_aligned) body.append(PaddingAfter(body.size()), '\0');
}

ColumnBlocks::ColumnBlocks(const ColumnsRequest& request) : is_aligned_(request.is_aligned) {
  for (const Field& field : request.fields) {
    columns_.push_back({table::CellReader(field), LayoutOf(field)});
  }
}

inline Status ColumnBlocks::Encode(const table::Row& row, const Value& value, Column& column,
                                   std::int64_t& number) {
  switch (column.reader.field().type) {
    case FieldType::kLong: number = value.as_int(); break;
    case FieldType::kDouble: number = std::bit_cast<std::int64_t>(value.as_double()); break;
    case FieldType::kBoolean: number = value.as_bool() ? 1 : 0; break;
    case FieldType::kDate: number = *table::ParseDate(value.bytes()); break;
    case FieldType::kTimestamp: {
      const std::optional<std::int64_t> micros = MicrosOf(value.as_time());
      if (!micros) return column.reader.Unreadable(row, "a time over 290,000 years away");
      number = *micros;
      break;
    }
    case FieldType::kDecimal:
      return AppendDecimal(row, column.reader, value.as_decimal(), column.bytes);
    case FieldType::kString:
    case FieldType::kBinary: column.bytes.append(value.bytes()); break;
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray: column.bytes.append(ArrayView::Of(value)->elements()); break;
    case FieldType::kJson: AppendPlainJson(column.bytes, value, Marks::kNone); break;
    case FieldType::kNull: break;
  }
  return {};
}

Result<std::size_t> ColumnBlocks::Add(const table::Row& row) {
  std::size_t bytes = 1 + columns_.size() * (1 + sizeof(std::int64_t));
  table::Cell cell;
  for (Column& column : columns_) {
    SHEAF_TRY(column.reader.Read(row, cell));
    const std::size_t before = column.bytes.size();
    std::int64_t number = 0;
    if (cell) {
      SHEAF_TRY(Encode(row, *cell, column, number));
    } else if (column.layout.width > sizeof number) {
      column.bytes.append(column.layout.width, '\0');
    }
    bytes += column.bytes.size() - before;
    column.nulls.push_back(static_cast<char>(!cell));
    column.numbers.push_back(column.layout.has_offsets ? std::ssize(column.bytes) : number);
  }
  if (++rows_ == kBlockRows) EndBlock();
  return bytes;
}

void ColumnBlocks::EndBuffer() {
  if (is_aligned_) blocks_.append(PaddingAfter(blocks_.size()), '\0');
}

void ColumnBlocks::EndBlock() {
  if (rows_ == 0) return;
  AppendLittle(blocks_, std::exchange(rows_, 0));
  EndBuffer();
  for (Column& column : columns_) {
    blocks_.append(column.nulls.data(), column.nulls.size());
    EndBuffer();
    const auto [has_offsets, width] = column.layout;
    if (has_offsets) {
      AppendLittle(blocks_, std::uint32_t{0});
      AppendEach<std::uint32_t>(blocks_, column.numbers, width);
    } else if (width == sizeof(std::int8_t)) {
      AppendEach<std::int8_t>(blocks_, column.numbers);
    } else if (width == sizeof(std::int32_t)) {
      AppendEach<std::int32_t>(blocks_, column.numbers);
    } else if (width == sizeof(std::int64_t)) {
      AppendEach<std::int64_t>(blocks_, column.numbers);
    }
    EndBuffer();
    blocks_.append(column.bytes);
    EndBuffer();
    column.nulls.clear();
    column.numbers.clear();
    column.bytes.clear();
  }
}

void ColumnBlocks::AppendTo(std::string& out) {
  EndBlock();
  out.append(blocks_);
}

}  // namespace sheaf::v3io
