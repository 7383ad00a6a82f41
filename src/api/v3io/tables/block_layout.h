#pragma once

#include <cstddef>
#include <string_view>

#include "api/v3io/tables/block_shapes.h"
#include "model/array.h"
#include "model/schema.h"
#include "table/columns/conversion.h"

// What the writer and the reader of column blocks agree on; docs/reference/columns.md gives the
// bytes.
namespace sheaf::v3io {

inline constexpr std::string_view kColumnBlocksType = "application/vnd.sheaf.columns";

// Arrow's decimals need this much.
inline constexpr std::size_t kBlockAlignment = 16;

inline std::size_t PaddingAfter(std::size_t bytes) { return -bytes % kBlockAlignment; }

// What follows a column's nulls, and comes before its parts.
struct ColumnLayout {
  bool has_offsets = false;
  // The bytes of each row's value or, with offsets, of each thing that they count.
  std::size_t width = 0;
};

inline ColumnLayout LayoutOf(const Shape& shape) {
  if (shape.is_nested()) return {shape.counts_parts(), 0};
  const Field& field = shape.field;
  switch (field.type) {
    case FieldType::kLong:
    case FieldType::kDouble:
    case FieldType::kTimestamp: return {false, 8};
    case FieldType::kBoolean: return {false, 1};
    case FieldType::kDate: return {false, 4};
    case FieldType::kDecimal: return field.scale ? ColumnLayout{false, 16} : ColumnLayout{true, 1};
    case FieldType::kString:
    case FieldType::kBinary:
    case FieldType::kJson: return {true, 1};
    case FieldType::kLongArray:
    case FieldType::kDoubleArray:
    case FieldType::kFloatArray: return {true, ElementBytes(table::ElementTypeOf(field.type))};
    case FieldType::kNull: break;
  }
  return {};
}

}  // namespace sheaf::v3io
