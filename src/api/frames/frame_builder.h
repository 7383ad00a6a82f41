#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "table/write/row_writer.h"

namespace sheaf::frames {

// How a frame says that a cell is null.
enum class Nulls : std::uint8_t {
  // In `null_values`, as the protocol has it.
  kListed,
  // The Python client spends a hundred times as long on a listed null as on a value. So numbers
  // and times carry the NaN or NaT that it would put there, in a column of the type that it would
  // turn theirs into, and the DataFrame comes out the same.
  kForPandas,
};

// Collects rows into Frame messages.
class FrameBuilder {
 public:
  struct Column {
    std::string name;
    FieldType type;
    std::size_t cell;  // Which of a row's cells it holds.
    bool is_index = false;
  };

  FrameBuilder(std::vector<Column> columns, Nulls nulls);
  ~FrameBuilder();

  // Each cell is null or of its column's type, and a time fits in 64 bits of nanoseconds.
  // Adds nothing and returns false if the row has to start a new frame: pandas finds a listed null
  // by its row's index, so rows that share one must have the same nulls.
  bool Add(std::span<const table::Cell> row);

  std::size_t rows() const;
  // The message will be no longer.
  std::size_t bytes() const;

  // Returns the message, which lasts until the next call, and starts another.
  std::string_view Take();

 private:
  class State;
  const std::unique_ptr<State> state_;
};

}  // namespace sheaf::frames
