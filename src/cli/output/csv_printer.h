#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/value.h"

namespace sheaf::cli {

// Prints a header and rows as CSV that `sheaf import` reads back the same.
class CsvPrinter {
 public:
  // Refers to `columns`. `has_guards` says whether any string of the rows NeedsGuard.
  CsvPrinter(std::span<const std::string> columns, bool has_guards);

  // One cell for each column.
  Status Add(std::span<const std::optional<Value>> cells);
  Status Flush();

 private:
  std::span<const std::string> columns_;
  std::string output_;
  std::string scratch_;
};

}  // namespace sheaf::cli
