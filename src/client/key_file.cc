#include "client/key_file.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <fstream>

#include "base/limits.h"
#include "base/text.h"

namespace sheaf::client {

Result<std::string> ReadKeyFile(const std::string& path) {
  std::ifstream file(path);
  std::string text(4 * limits::kKiB, '\0');
  if (!file || file.read(text.data(), std::ssize(text)).bad()) {
    return Invalid("cannot read {}: {}", Quote(path), std::strerror(errno));
  }
  std::string_view key(text.data(), file.gcount());
  if (constexpr std::string_view kMark = "\xEF\xBB\xBF"; key.starts_with(kMark)) {
    key.remove_prefix(kMark.size());
  }
  key = Trim(key);
  if (key.empty() || !file.eof() ||
      std::ranges::any_of(key, [](unsigned char c) { return std::iscntrl(c); })) {
    return Invalid("{} must hold the key alone, as one line of UTF-8 under 4 KiB", Quote(path));
  }
  return std::string(key);
}

}  // namespace sheaf::client
