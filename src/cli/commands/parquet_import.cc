#include "cli/commands/parquet_import.h"

#include <filesystem>
#include <fstream>
#include <system_error>

#include "terminal/suggest.h"

namespace sheaf::cli {

bool IsParquet(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (path == "-") return false;
  if (fs::is_regular_file(path, error)) {
    std::string start(5, '\0');
    std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    return start == "PAR1\x15";
  }
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    if (entry->path().extension() == ".parquet") return true;
  }
  return false;
}

Failure ParquetImportCommand(const std::string& path, PathView table,
                             std::span<const ImportFlag> flags) {
  // A leading dash would make a flag of either.
  std::string command =
      fmt::format("python3 -m sheafdb import {}{} {}{}", path.starts_with('-') ? "./" : "",
                  terminal::ShellWord(path), table.text().starts_with('-') ? "/" : "",
                  terminal::ShellWord(table.text()));
  for (const auto& [flag, value] : flags) {
    command.append(" ").append(flag);
    if (!value.empty()) command.append("=").append(terminal::ShellWord(value));
  }
  return Invalid("is Parquet, which the Python package sheafdb[arrow] reads. Run: {}", command);
}

}  // namespace sheaf::cli
