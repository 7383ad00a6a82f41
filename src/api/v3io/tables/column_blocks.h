#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/v3io/tables/block_shapes.h"
#include "api/v3io/tables/column_builder.h"
#include "serve/members.h"
#include "table/columns/cells.h"

// Query's columnar reply; docs/reference/columns.md gives the bytes.
namespace sheaf::v3io {

struct ColumnsRequest {
  std::vector<Field> fields;
  bool is_aligned = false;
  std::vector<Shape> shapes;  // One for each field.
};

// Reads `Columns`, `Aligned` and `Shapes`. Nullopt if the request asks for items.
Result<std::optional<ColumnsRequest>> ColumnsMember(const serve::Members& members);

// Appends what comes before the blocks to an empty body.
void AppendColumnsHead(std::string& body, const ColumnsRequest& request, std::string_view marker);

// Gathers rows into blocks. It refers to `request`.
class ColumnBlocks {
 public:
  explicit ColumnBlocks(const ColumnsRequest& request);

  // Returns how many bytes the row took, and never 0.
  Result<std::size_t> Add(const table::Row& row);
  void AppendTo(std::string& out);

 private:
  struct Column {
    table::CellReader reader;
    ColumnBuilder builder;
  };

  void EndBlock();

  bool is_aligned_;
  std::vector<Column> columns_;
  std::uint32_t rows_ = 0;  // In `columns_`.
  std::string blocks_;
};

}  // namespace sheaf::v3io
