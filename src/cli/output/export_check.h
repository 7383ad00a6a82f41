#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/schema.h"
#include "model/value.h"

namespace sheaf::cli {

// Finds the columns of an export to CSV or JSON Lines whose values an import may give other types.
class ExportCheck {
 public:
  enum class Format : std::uint8_t { kCsv, kJsonLines };

  // Refers to `columns` and `schema`.
  ExportCheck(Format format, std::span<const std::string> columns,
              const std::optional<Schema>& schema)
      : format_(format), columns_(columns), schema_(schema), shapes_(columns.size()) {}

  // One cell for each column, and the row's other attributes.
  void Add(std::span<const std::optional<Value>> cells, std::span<const Attribute> others);

  // Names those columns on standard error, unless the export went to a terminal.
  void Report() const;

 private:
  bool IsCarried(const std::string& column, std::uint32_t shapes) const;

  const Format format_;
  const std::span<const std::string> columns_;
  const std::optional<Schema>& schema_;
  // For each column, a bit for each shape of value that it has had.
  std::vector<std::uint32_t> shapes_;
  std::map<std::string, std::uint32_t, std::less<>> other_shapes_;
};

}  // namespace sheaf::cli
