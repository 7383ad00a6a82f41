#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "base/result.h"
#include "model/path.h"

// Parquet is read by the Python package, which has Arrow's library.
namespace sheaf::cli {

// Whether it is a regular file of that format, or a folder that holds files named as such.
bool IsParquet(const std::string& path);

// A flag, and its value if it takes one.
using ImportFlag = std::pair<std::string_view, std::string>;

// The error that ends in the command that imports the file.
Failure ParquetImportCommand(const std::string& path, PathView table,
                             std::span<const ImportFlag> flags);

}  // namespace sheaf::cli
