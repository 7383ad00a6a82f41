#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "api/frames/frame_reader.h"
#include "model/schema.h"
#include "table/columns/row_batches.h"

namespace sheaf::frames {

// What a table was like when a write began.
struct TableBefore {
  Schema replaced;  // Its schema, if the write is an overwrite.
  std::vector<std::string> partition_by;
};

// How a frame's cells become a table's rows: the keys first, and then the other columns.
// It refers to the frame.
class FrameLayout {
 public:
  // A column of text takes the type of its namesake in `stored`, if that type travels as text.
  // So does one whose namesake is in the replaced schema, unless none of its cells is the text of
  // such a value. A long partition column that comes as whole doubles stays long: pandas holds it
  // so if it has a null, and doubles would name other partitions.
  static Result<FrameLayout> Of(const FrameReader& frame, const Schema& stored,
                                const TableBefore& before);

  // The keys and the columns.
  const Schema& schema() const { return schema_; }
  // The same with the frame's labels, which become fields and are stored in no row.
  Schema SchemaWithLabels() const;

  // Without an index, a row's key is its number, counted from `first_row`. It refers to this.
  table::RowSource Rows(std::int64_t first_row) const;

 private:
  explicit FrameLayout(const FrameReader& frame) : frame_(&frame) {}

  std::size_t keys() const { return schema_.sorting_key.empty() ? 1 : 2; }
  Status AddKeys(const Schema& stored);
  Status AddColumns();
  Status AdoptTypes(const Schema& stored, const Schema& replaced);
  Status KeepLongPartitions(const Schema& stored, const TableBefore& before);
  Status SetRow(std::span<const table::Cell> cells, table::RowFitter& fitter) const;

  const FrameReader* frame_;
  Schema schema_;
  // The field that each of the frame's cells goes to. A column named like a key goes to that key,
  // and must agree with it.
  std::vector<std::size_t> targets_;
};

}  // namespace sheaf::frames
