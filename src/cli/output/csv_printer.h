#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"
#include "model/schema.h"
#include "model/value.h"

namespace sheaf::cli {

// Prints a header and rows as CSV for `sheaf import`. ExportCheck knows what that cannot carry.
class CsvPrinter {
 public:
  // Refers to `columns`. `has_guards` says whether any string of the rows NeedsGuard.
  CsvPrinter(std::span<const std::string> columns, const std::optional<Schema>& schema,
             bool has_guards);

  // One cell for each column.
  Status Add(std::span<const std::optional<Value>> cells);
  Status Flush();

 private:
  void AppendText(std::size_t column, std::string_view text);
  void AppendJson(const Value& value);

  std::span<const std::string> columns_;
  // kNull for a column that the schema lacks.
  std::vector<FieldType> types_;
  std::string output_;
  std::string scratch_;
};

}  // namespace sheaf::cli
