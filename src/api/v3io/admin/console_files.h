#pragma once

#include <span>
#include <string_view>

namespace sheaf::v3io {

struct ConsoleFile {
  std::string_view name;
  std::string_view content_type;
  std::string_view bytes;
};

// cmake/EmbedConsole.cmake writes the definition.
std::span<const ConsoleFile> ConsoleFiles();

}  // namespace sheaf::v3io
