#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/v3io/tables/block_layout.h"
#include "serve/members.h"
#include "table/columns/cells.h"

// Query's columnar reply; docs/reference/columns.md gives the bytes.
namespace sheaf::v3io {

struct ColumnsRequest {
  std::vector<Field> fields;
  bool is_aligned = false;
};

// Reads `Columns` and `Aligned`. Nullopt if the request asks for items.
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
    ColumnLayout layout;
    std::vector<char> nulls;
    std::vector<std::int64_t> numbers;  // Each row's value or, with offsets, where it ends.
    std::string bytes;                  // The values that `numbers` cannot hold.
  };

  // Sets `number` or appends to the column's bytes, as its layout has it.
  static Status Encode(const table::Row& row, const Value& value, Column& column,
                       std::int64_t& number);
  void EndBuffer();
  void EndBlock();

  bool is_aligned_;
  std::vector<Column> columns_;
  std::uint32_t rows_ = 0;  // In `columns_`.
  std::string blocks_;
};

}  // namespace sheaf::v3io
