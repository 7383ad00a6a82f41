#include "api/v3io/admin/console.h"

#include <algorithm>

#include "api/v3io/admin/console_files.h"

namespace sheaf::v3io {
namespace {

constexpr std::string_view kConsoleRoot = "/_/";
constexpr std::string_view kBareConsoleRoot = "/_";

// The page holds an access key. It runs only our own files, talks only to this server, cannot be
// framed, and parses no text as markup but the XML of listings.
constexpr std::string_view kConsolePolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types listing";

const ConsoleFile* FindConsoleFile(std::string_view path) {
  if (!path.starts_with(kConsoleRoot)) return nullptr;
  path.remove_prefix(kConsoleRoot.size());
  const std::span<const ConsoleFile> files = ConsoleFiles();
  const auto found =
      std::ranges::find(files, path.empty() ? "index.html" : path, &ConsoleFile::name);
  return found == files.end() ? nullptr : &*found;
}

}  // namespace

bool IsConsolePath(std::string_view path) {
  return path == kBareConsoleRoot || FindConsoleFile(path) != nullptr;
}

void ServeConsole(std::string_view path, http::Response& response) {
  if (path == kBareConsoleRoot) {
    response.status = 308;
    return response.AddHeader("Location", kConsoleRoot);
  }
  const ConsoleFile& file = *FindConsoleFile(path);
  response.body = file.bytes;
  response.AddHeader("Content-Type", file.content_type);
  response.AddHeader("Content-Security-Policy", kConsolePolicy);
  response.AddHeader("X-Content-Type-Options", "nosniff");
  response.AddHeader("Cache-Control", "no-cache");
}

}  // namespace sheaf::v3io
