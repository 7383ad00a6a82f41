#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/v3io/tables/block_layout.h"
#include "api/v3io/tables/request_rows.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "base/text.h"
#include "model/array.h"
#include "model/document.h"
#include "model/plain_json.h"
#include "table/columns/dates.h"

namespace sheaf::v3io {
namespace {

using Offset = std::uint32_t;

// One column of one block.
struct BlockColumn {
  explicit BlockColumn(const Shape& given)
      : shape(&given), layout(LayoutOf(given)), parts(given.parts.begin(), given.parts.end()) {}

  const Shape* shape;
  ColumnLayout layout;
  std::vector<BlockColumn> parts;
  std::string_view nulls;
  std::string_view offsets;
  std::string_view values;

  std::size_t OffsetAt(std::size_t index) const {
    return LoadLittle<Offset>(offsets.data() + index * sizeof(Offset));
  }
  template <typename T>
  T NumberAt(std::size_t row) const {
    return LoadLittle<T>(values.data() + row * sizeof(T));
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
  for (BlockColumn& part : column.parts) SHEAF_TRY(TakeColumn(reader, count, part));
  return {};
}

// Goes from block to block, and checks their sizes and offsets.
class BlockCursor {
 public:
  BlockCursor(std::string_view blocks, std::span<const Shape> shapes)
      : reader_(blocks), columns_(shapes.begin(), shapes.end()) {}

  bool at_end() const { return reader_.finished(); }
  std::span<const BlockColumn> columns() const { return columns_; }

  // Returns the next block's number of rows.
  Result<std::size_t> Next() {
    SHEAF_ASSIGN(const auto count,
                 TakeBuffer(reader_, sizeof(std::uint32_t), "the number of rows"));
    const std::size_t rows = LoadLittle<std::uint32_t>(count.data());
    if (rows == 0) return Invalid("it has no rows; leave it out");
    for (BlockColumn& column : columns_) {
      Status taken = TakeColumn(reader_, rows, column);
      if (!taken) return table::InColumn(column.shape->field, std::move(taken.error()));
    }
    return rows;
  }

 private:
  ByteReader reader_;
  std::vector<BlockColumn> columns_;
};

template <std::int64_t kUnitsPerSecond>
Value TimeOfUnits(std::int64_t units) {
  const std::int64_t fraction = (units % kUnitsPerSecond + kUnitsPerSecond) % kUnitsPerSecond;
  const std::int64_t borrowed = units < 0 && fraction != 0 ? 1 : 0;
  return Value::Time({units / kUnitsPerSecond - borrowed,
                      static_cast<std::int32_t>(fraction * (1'000'000'000 / kUnitsPerSecond))});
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

Result<Value> DecodeValue(std::string_view bytes, const Shape& shape, BlobStore& blobs) {
  const Field& field = shape.field;
  const char* const data = bytes.data();
  switch (field.type) {
    case FieldType::kLong: return Value::Int(LoadLittle<std::int64_t>(data));
    case FieldType::kDouble: return Value::Double(LoadLittle<double>(data));
    case FieldType::kTimestamp:
      return shape.kind == Shape::Kind::kNanoseconds
                 ? TimeOfUnits<1'000'000'000>(LoadLittle<std::int64_t>(data))
                 : TimeOfUnits<1'000'000>(LoadLittle<std::int64_t>(data));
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

// Decodes the cells of one row.
class RowDecoder {
 public:
  // A null cell is Value::Null().
  Result<Value> Decode(const BlockColumn& column, std::size_t row, BlobStore& blobs) {
    if (column.nulls[row] != 0) return Value::Null();
    if (!column.shape->is_nested()) return DecodeValue(column.ValueAt(row), *column.shape, blobs);
    const Shape::Kind kind = column.shape->kind;
    DocumentBuilder document(kind == Shape::Kind::kList ? Value::Type::kList : Value::Type::kMap);
    SHEAF_TRY(kind == Shape::Kind::kStruct ? AddMembers(column, row, document)
                                           : AddEntries(column, row, document));
    SHEAF_ASSIGN(const Value value, document.Finish(blobs.emplace_front()));
    if (kind == Shape::Kind::kMap &&
        MapView(value).size() != column.OffsetAt(row + 1) - column.OffsetAt(row)) {
      return Invalid("a map has one key twice; keep one of them");
    }
    return value;
  }

 private:
  Status AddMembers(const BlockColumn& column, std::size_t row, DocumentBuilder& map) {
    BlobStore blobs;
    for (const BlockColumn& part : column.parts) {
      // A request holds each name once, so a short one could otherwise fill the memory.
      name_bytes_ += part.shape->field.name.size();
      if (name_bytes_ > limits::kItemBytes) {
        return Fail(Code::kTooLarge,
                    "its structs pass an item's limit of {} bytes; spread them over several rows",
                    limits::kItemBytes);
      }
      SHEAF_ASSIGN(const Value member, Decode(part, row, blobs));
      map.Add(part.shape->field.name, member);
    }
    return {};
  }

  Status AddEntries(const BlockColumn& column, std::size_t row, DocumentBuilder& document) {
    for (std::size_t i = column.OffsetAt(row); i < column.OffsetAt(row + 1); ++i) {
      BlobStore blobs;
      SHEAF_ASSIGN(const Value entry, Decode(column.parts.back(), i, blobs));
      if (column.shape->kind == Shape::Kind::kList) {
        document.Add(entry);
        continue;
      }
      SHEAF_ASSIGN(const Value key, Decode(column.parts.front(), i, blobs));
      if (key.is_null()) return Invalid("a map has a null key; leave that entry out");
      document.Add(key.bytes(), entry);
    }
    return {};
  }

  std::size_t name_bytes_ = 0;
};

Status SetRow(std::span<const BlockColumn> columns, std::size_t row, table::RowFitter& fitter) {
  RowDecoder decoder;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const BlockColumn& column = columns[i];
    const FieldType type = column.shape->field.type;
    // Most cells are numbers, which need no check.
    if (column.nulls[row] != 0) {
      SHEAF_TRY(fitter.Set(i, std::nullopt));
    } else if (type == FieldType::kLong) {
      SHEAF_TRY(fitter.Set(i, Value::Int(column.NumberAt<std::int64_t>(row))));
    } else if (type == FieldType::kDouble) {
      SHEAF_TRY(fitter.Set(i, Value::Double(column.NumberAt<double>(row))));
    } else {
      Result<Value> value = decoder.Decode(column, row, fitter.blobs());
      if (!value) return table::InColumn(column.shape->field, std::move(value.error()));
      SHEAF_TRY(fitter.Set(i, *value));
    }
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

Result<RequestRows> BlockRows(std::string_view blocks, std::span<const Shape> shapes) {
  BlockCursor checked(blocks, shapes);
  RequestRows all;
  for (std::size_t index = 0; !checked.at_end(); ++index) {
    Result<std::size_t> rows = checked.Next();
    if (!rows) return Within(fmt::format("block {}", index), std::move(rows.error()));
    all.count += *rows;
  }
  all.source = [=](table::RowFitter& fitter, absl::FunctionRef<Status()> take) -> Status {
    for (BlockCursor block(blocks, shapes); !block.at_end();) {
      SHEAF_ASSIGN(const std::size_t rows, block.Next());
      for (std::size_t row = 0; row < rows; ++row) {
        SHEAF_TRY(SetRow(block.columns(), row, fitter));
        SHEAF_TRY(take());
      }
    }
    return {};
  };
  return all;
}

}  // namespace sheaf::v3io
