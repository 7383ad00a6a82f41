#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "api/frames/wire.h"
#include "table/write/row_writer.h"

namespace sheaf::frames {

// The rows of a Frame message, to whose bytes it refers. Its memory follows the number of columns.
class FrameReader {
 public:
  struct Column {
    std::string_view name;
    FieldType type = FieldType::kNull;
  };

  // Checks the whole message, so that no later call can fail. Names are not checked.
  static Result<FrameReader> Parse(std::string_view message);

  const std::vector<Column>& indices() const { return indices_; }
  const std::vector<Column>& columns() const { return columns_; }
  const std::vector<Column>& labels() const { return labels_; }
  std::size_t rows() const { return rows_; }
  bool lists_nulls() const { return lists_nulls_; }

  // Gives `visit` each row's indices and then its columns, until it fails.
  Status ForEachRow(absl::FunctionRef<Status(std::span<const table::Cell>)> visit) const;

 private:
  // One column's values, which may be spread over several fields, packed or not.
  class Values {
   public:
    Values(std::string_view column, ColumnType type, bool constant)
        : fields_(column), type_(type), constant_(constant) {}

    Result<std::size_t> Count() const;
    // There must be one left.
    table::Cell Next();

   private:
    WireFields fields_;
    ByteReader packed_{{}};
    ColumnType type_;
    bool constant_;
    table::Cell last_;
  };

  Status AddColumn(std::string_view message, bool is_index);
  Status AddLabel(std::string_view message);
  Status ExpectRows(std::size_t rows, std::string_view what);

  std::string_view message_;
  std::vector<Column> indices_;
  std::vector<Column> columns_;
  std::vector<Column> labels_;
  std::vector<Values> values_;  // The indices, then the columns.
  std::size_t rows_ = 0;
  bool rows_known_ = false;
  bool lists_nulls_ = false;
};

}  // namespace sheaf::frames
