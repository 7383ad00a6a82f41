#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/v3io/tables/block_layout.h"
#include "api/v3io/tables/request_rows.h"
#include "base/bytes.h"
#include "base/text.h"
#include "model/array.h"
#include "model/plain_json.h"
#include "table/columns/dates.h"

namespace sheaf::v3io {
namespace {

using Offset = std::uint32_t;

// One column of one block.
struct BlockColumn {
  ColumnLayout layout;
  std::string_view nulls;
  std::string_view offsets;
  std::string_view values;

  std::size_t OffsetAt(std::size_t index) const {
    return LoadLittle<Offset>(offsets.data() + index * sizeof(Offset));
  }
  std::string_view ValueAt(std::size_t row) const {
    if (!layout.has_offsets) return values.substr(row * layout.width, layout.width);
    return values.substr(OffsetAt(row) * layout.width,
                         (OffsetAt(row + 1) - OffsetAt(row)) * layout.width);
  }
};

// Takes a buffer and the padding after it.
Result<std::string_view> TakeBuffer(ByteReader& reader, std::size_t bytes, std::string_view what) {
  const std::size_t padded = bytes + PaddingAfter(bytes);
  if (padded <= reader.rest().size()) return reader.Take(padded).substr(0, bytes);
  return Invalid(
      "the body has {} bytes left for {}, which must take {}; pad each buffer to a multiple of {}",
      reader.rest().size(), what, padded, kBlockAlignment);
}

Status TakeColumn(ByteReader& reader, std::size_t rows, BlockColumn& column) {
  SHEAF_ASSIGN(column.nulls, TakeBuffer(reader, rows, "the nulls"));
  if (std::ranges::any_of(column.nulls, [](unsigned char flag) { return flag > 1; })) {
    return Invalid("a byte of the nulls is neither 0 nor 1; send one such byte for each row");
  }
  std::size_t count = rows;
  if (column.layout.has_offsets) {
    SHEAF_ASSIGN(column.offsets, TakeBuffer(reader, (rows + 1) * sizeof(Offset), "the offsets"));
    for (std::size_t i = 0; i <= rows; ++i) {
      if (i == 0 ? column.OffsetAt(i) == 0 : column.OffsetAt(i) >= column.OffsetAt(i - 1)) continue;
      return Invalid("offset {} is {}; start at 0, and let none fall", i, column.OffsetAt(i));
    }
    count = column.OffsetAt(rows);
  }
  SHEAF_ASSIGN(column.values, TakeBuffer(reader, count * column.layout.width, "the values"));
  return {};
}

// Goes from block to block, and checks their sizes and offsets.
class BlockCursor {
 public:
  BlockCursor(std::string_view blocks, std::span<const Field> fields)
      : reader_(blocks), fields_(fields) {
    for (const Field& field : fields) columns_.push_back({LayoutOf(field)});
  }

  bool at_end() const { return reader_.finished(); }
  const BlockColumn& column(std::size_t index) const { return columns_[index]; }

  // Returns the next block's number of rows.
  Result<std::size_t> Next() {
    SHEAF_ASSIGN(const auto count,
                 TakeBuffer(reader_, sizeof(std::uint32_t), "the number of rows"));
    const std::size_t rows = LoadLittle<std::uint32_t>(count.data());
    if (rows == 0) return Invalid("it has no rows; leave it out");
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      Status taken = TakeColumn(reader_, rows, columns_[i]);
      if (!taken) return table::InColumn(fields_[i], std::move(taken.error()));
    }
    return rows;
  }

 private:
  ByteReader reader_;
  std::span<const Field> fields_;
  std::vector<BlockColumn> columns_;
};

Timestamp TimeOfMicros(std::int64_t micros) {
  constexpr std::int64_t kMicrosPerSecond = 1'000'000;
  const std::int64_t fraction = (micros % kMicrosPerSecond + kMicrosPerSecond) % kMicrosPerSecond;
  const std::int64_t borrowed = micros < 0 && fraction != 0 ? 1 : 0;
  return {micros / kMicrosPerSecond - borrowed, static_cast<std::int32_t>(fraction * 1000)};
}

Result<Value> DecodeDate(std::int32_t days, BlobStore& blobs) {
  std::optional<std::string> text = table::DateText(days);
  if (text) return Value::String(blobs.emplace_front(*std::move(text)));
  return Invalid("day {} is outside the years 0000 to 9999; count the days from 1970", days);
}

Value DecodeArray(std::string_view elements, ElementType type, BlobStore& blobs) {
  if (type == ElementType::kFloat) return Value::Floats(elements);
  ArrayBuilder array(type, blobs.emplace_front());
  array.AddPacked(elements);
  return array.Finish();
}

Result<Value> DecodeValue(std::string_view bytes, const Field& field, BlobStore& blobs) {
  const char* const data = bytes.data();
  switch (field.type) {
    case FieldType::kLong: return Value::Int(LoadLittle<std::int64_t>(data));
    case FieldType::kDouble: return Value::Double(LoadLittle<double>(data));
    case FieldType::kTimestamp: return Value::Time(TimeOfMicros(LoadLittle<std::int64_t>(data)));
    case FieldType::kDate: return DecodeDate(LoadLittle<std::int32_t>(data), blobs);
    case FieldType::kBoolean:
      if (*data == 0 || *data == 1) return Value::Bool(*data == 1);
      return Invalid("its byte is {}; send 0 or 1", LoadLittle<std::uint8_t>(data));
    case FieldType::kString:
      if (IsUtf8(bytes)) return Value::String(bytes);
      return Invalid("{} is not UTF-8 text; use a binary column", Quote(bytes));
    case FieldType::kBinary: return Value::Blob(bytes);
    case FieldType::kDecimal: {
      SHEAF_ASSIGN(const Decimal decimal,
                   field.scale ? Decimal::FromScaled(LoadLittle<__int128_t>(data), *field.scale)
                               : Decimal::Parse(bytes));
      return Value::Dec(decimal);
    }
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray: return DecodeArray(bytes, table::ElementTypeOf(field.type), blobs);
    case FieldType::kJson: return ParsePlainJson(bytes, Marks::kNone, blobs);
    case FieldType::kNull: break;
  }
  return Invalid("it has no values; mark every row as null");
}

Status SetRow(const BlockCursor& block, std::size_t row, std::span<const Field> fields,
              table::RowFitter& fitter) {
  for (std::size_t i = 0; i < fields.size(); ++i) {
    table::Cell cell;
    if (const BlockColumn& column = block.column(i); column.nulls[row] == 0) {
      Result<Value> value = DecodeValue(column.ValueAt(row), fields[i], fitter.blobs());
      if (!value) return table::InColumn(fields[i], std::move(value.error()));
      cell = *value;
    }
    SHEAF_TRY(fitter.Set(i, cell));
  }
  return {};
}

}  // namespace

bool HasBlocks(const http::Request& request) {
  std::string_view type = request.Header("content-type").value_or("");
  return EqualsIgnoringCase(Trim(TakeUntil(type, ';')), kColumnBlocksType);
}

Result<BlocksBody> SplitBlocksBody(std::string_view body) {
  ByteReader reader(body);
  const std::size_t size = reader.Little<std::uint32_t>();
  const std::string_view json = reader.Take(size);
  reader.Take(PaddingAfter(sizeof(std::uint32_t) + size));
  if (reader.ok()) return BlocksBody{json, reader.rest()};
  return Invalid(
      "a body of {} starts with the length of its JSON in 4 bytes, the JSON, and padding to a "
      "multiple of {}; this one ends sooner",
      kColumnBlocksType, kBlockAlignment);
}

Result<table::RowSource> BlockRows(std::string_view blocks, std::span<const Field> fields) {
  BlockCursor checked(blocks, fields);
  for (std::size_t index = 0; !checked.at_end(); ++index) {
    Result<std::size_t> rows = checked.Next();
    if (!rows) return Within(fmt::format("block {}", index), std::move(rows.error()));
  }
  return table::RowSource(
      [=](table::RowFitter& fitter, absl::FunctionRef<Status()> take) -> Status {
        for (BlockCursor block(blocks, fields); !block.at_end();) {
          SHEAF_ASSIGN(const std::size_t rows, block.Next());
          for (std::size_t row = 0; row < rows; ++row) {
            SHEAF_TRY(SetRow(block, row, fields, fitter));
            SHEAF_TRY(take());
          }
        }
        return {};
      });
}

}  // namespace sheaf::v3io
