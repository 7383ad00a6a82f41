#include "store/access/reach.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "store/catalog/staged_names.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kTablesNamedInError = 5;

bool LiesWithin(std::string_view path, std::string_view directory) {
  return path.starts_with(directory) &&
         (path.size() == directory.size() || path[directory.size()] == '/');
}

bool LiesInStagingOf(std::string_view path, std::string_view table) {
  const std::size_t slash = table.rfind('/');
  if (slash == std::string_view::npos || !path.starts_with(table.substr(0, slash + 1))) {
    return false;
  }
  path.remove_prefix(slash + 1);
  return IsStagedFor(TakeUntil(path, '/'), table.substr(slash + 1));
}

// The path goes unnamed, since a URL may have given only its container's id.
Failure OutOfReach(const AccessKey& key) {
  if (key.tables.empty()) {
    return Fail(Code::kForbidden, "the access key '{}' is only for {}; use one for this container",
                key.name, fmt::to_string(fmt::join(key.containers, ", ")));
  }
  const auto named = std::span(key.tables).first(std::min(key.tables.size(), kTablesNamedInError));
  return Fail(Code::kForbidden,
              "the access key '{}' is only for {}{}, and the request touches more; use a key that "
              "reaches it all",
              key.name, fmt::to_string(fmt::join(named, ", ")),
              named.size() < key.tables.size() ? " and others" : "");
}

}  // namespace

// A key's tables all lie in its containers.
bool Reaches(const AccessKey& key, PathView directory) {
  if (key.tables.empty()) {
    return key.containers.empty() || std::ranges::count(key.containers, directory.container()) != 0;
  }
  return std::ranges::any_of(key.tables, [&](const std::string& table) {
    return LiesWithin(directory.text(), table) || LiesInStagingOf(directory.text(), table);
  });
}

bool Sees(const AccessKey& key, PathView directory) {
  return Reaches(key, directory) || std::ranges::any_of(key.tables, [&](const std::string& table) {
           return LiesWithin(table, directory.text());
         });
}

Status RequireReach(const AccessKey& key, PathView directory) {
  return Reaches(key, directory) ? Status() : OutOfReach(key);
}

Status RequireSight(const AccessKey& key, PathView directory) {
  return Sees(key, directory) ? Status() : OutOfReach(key);
}

}  // namespace sheaf::store
