#include "api/v3io/tables/column_blocks.h"

#include <utility>

#include "api/v3io/tables/block_layout.h"
#include "base/bytes.h"
#include "base/limits.h"

namespace sheaf::v3io {
namespace {

using serve::Members;

constexpr std::uint32_t kBlockRows = 4096;

}  // namespace

Result<std::optional<ColumnsRequest>> ColumnsMember(const Members& members) {
  SHEAF_ASSIGN(const auto json, members.Array("Columns", limits::kAttributesPerItem));
  SHEAF_ASSIGN(const bool is_aligned, members.Flag("Aligned"));
  if (!json && is_aligned) return Invalid("Aligned is for blocks; send Columns, or leave it out");
  if (!json && members.json().Find("Shapes")) {
    return Invalid("Shapes is for blocks; send Columns, or leave it out");
  }
  if (!json) return std::nullopt;
  if (members.json().Find("AttributesToGet")) {
    return Invalid("Columns and AttributesToGet ask for different replies; send one of them");
  }
  Result<std::vector<Field>> fields = ParseFields(*json);
  if (!fields) return Within("Columns", std::move(fields.error()));
  for (const Field& field : *fields) {
    if (!field.unknown_type.empty()) return UnknownFieldType(field.name, field.unknown_type);
  }
  SHEAF_ASSIGN(std::vector<Shape> shapes, ShapesMember(members, *fields));
  return ColumnsRequest{*std::move(fields), is_aligned, std::move(shapes)};
}

void AppendColumnsHead(std::string& body, const ColumnsRequest& request, std::string_view marker) {
  AppendLittle(body, static_cast<std::uint32_t>(marker.size()));
  body.append(marker);
  if (request.is_aligned) body.append(PaddingAfter(body.size()), '\0');
}

ColumnBlocks::ColumnBlocks(const ColumnsRequest& request) : is_aligned_(request.is_aligned) {
  columns_.reserve(request.shapes.size());
  for (const Shape& shape : request.shapes) {
    columns_.push_back({table::CellReader(shape.field), ColumnBuilder(shape)});
  }
}

Result<std::size_t> ColumnBlocks::Add(const table::Row& row) {
  std::size_t bytes = 1 + columns_.size() * ColumnBuilder::kCellBytes;
  table::Cell cell;
  for (auto& [reader, builder] : columns_) {
    SHEAF_TRY(reader.Read(row, cell));
    if (!cell) {
      builder.AddNull(bytes);
    } else if (const Status added = builder.Add(*cell, bytes); !added) {
      return reader.Unreadable(row, added.error().detail);
    }
  }
  if (++rows_ == kBlockRows) EndBlock();
  return bytes;
}

void ColumnBlocks::EndBlock() {
  if (rows_ == 0) return;
  AppendLittle(blocks_, std::exchange(rows_, 0));
  if (is_aligned_) blocks_.append(PaddingAfter(blocks_.size()), '\0');
  for (Column& column : columns_) column.builder.MoveTo(blocks_, is_aligned_);
}

void ColumnBlocks::AppendTo(std::string& out) {
  EndBlock();
  out.append(blocks_);
}

}  // namespace sheaf::v3io
