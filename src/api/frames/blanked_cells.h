#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "api/frames/frame_reader.h"

namespace sheaf::frames {

// Where an index is repeated in a DataFrame and one of its rows has a null, the Python client
// replaces that column with a zero or an empty string in all of those rows. This refuses such a
// frame, whose values are lost before they arrive.
class BlankedCellCheck {
 public:
  explicit BlankedCellCheck(const FrameReader& frame) : frame_(frame) {}

  // Takes each row, as FrameReader gives it.
  void Add(std::span<const table::Cell> cells);
  Status Finish();

 private:
  // A column's bit is its number modulo 64.
  struct Row {
    std::uint64_t index_hash = 0;
    std::uint64_t nulls = 0;
    std::uint64_t blanks = 0;
  };

  const FrameReader& frame_;
  std::vector<Row> rows_;  // Those that have a null or a blank.
  std::string index_;
};

}  // namespace sheaf::frames
