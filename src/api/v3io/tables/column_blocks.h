#pragma once

#include <span>
#include <string>
#include <vector>

#include "serve/members.h"
#include "table/columns/cells.h"

// Query's columnar reply; docs/reference/tables.md gives the bytes.
namespace sheaf::v3io {

// Nullopt if the request has no `Columns`.
Result<std::optional<std::vector<table::Field>>> ColumnsMember(const serve::Members& members);

// Gathers rows into blocks. It refers to `fields`.
class ColumnBlocks {
 public:
  explicit ColumnBlocks(std::span<const table::Field> fields);

  // Returns how many bytes the row took, and never 0.
  Result<std::size_t> Add(const table::Row& row);
  void AppendTo(std::string& out);

 private:
  struct Column {
    table::CellReader reader;
    std::vector<char> nulls;
    std::vector<std::int64_t> values;  // For strings, where each ends in `text`.
    std::string text;
  };

  void EndBlock();

  std::vector<Column> columns_;
  std::uint32_t rows_ = 0;  // In `columns_`.
  std::string blocks_;
};

}  // namespace sheaf::v3io
