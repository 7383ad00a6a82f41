#include "model/names.h"

#include <algorithm>

#include "base/limits.h"
#include "base/text.h"

namespace sheaf {
namespace {

// In the order of SystemAttribute.
constexpr std::string_view kSystemNames[] = {
    "__name",         "__size",         "__mtime_secs",    "__mtime_nsecs", "__ctime_secs",
    "__ctime_nsecs",  "__atime_secs",   "__atime_nsecs",   "__mode",        "__uid",
    "__gid",          "__inode_number", "__collection_id", "__obj_type",    "__last_sequence_num",
    "__expires_secs", "__sharding_key", "__sorting_key",
};
static_assert(std::size(kSystemNames) == static_cast<int>(SystemAttribute::kSortingKey) + 1);

bool IsControl(char c) { return static_cast<unsigned char>(c) < 0x20 || c == 0x7F; }

}  // namespace

std::optional<SystemAttribute> FindSystemAttribute(std::string_view name) {
  if (!name.starts_with("__")) return std::nullopt;
  const auto* const found = std::ranges::find(kSystemNames, name);
  if (found == std::end(kSystemNames)) return std::nullopt;
  return static_cast<SystemAttribute>(found - kSystemNames);
}

std::string_view NameOf(SystemAttribute attribute) {
  return kSystemNames[static_cast<std::size_t>(attribute)];
}

Status CheckContainerName(std::string_view name) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto is_joiner = [](char c) { return c == '-' || c == '_'; };
  const auto is_allowed = [&](char c) {
    return is_letter(c) || is_joiner(c) || (c >= '0' && c <= '9');
  };
  if (name.size() <= limits::kContainerNameBytes && std::ranges::any_of(name, is_letter) &&
      std::ranges::all_of(name, is_allowed) && !is_joiner(name.front()) &&
      !is_joiner(name.back()) && name.find("--") == std::string_view::npos &&
      name.find("__") == std::string_view::npos) {
    return {};
  }
  return Invalid(
      "{} is not a container name; use up to {} of a-z, 0-9, '-' and '_', with at least one "
      "letter, and no '-' or '_' doubled or at either end",
      Quote(name), limits::kContainerNameBytes);
}

Status CheckName(std::string_view name) {
  if (name.empty()) return Invalid("a name is empty");
  if (name.size() > limits::kNameBytes) {
    return Invalid("the name {} has {} bytes and the limit is {}", Quote(name), name.size(),
                   limits::kNameBytes);
  }
  if (name == "." || name == "..") return Invalid("{} cannot be used as a name", Quote(name));
  bool is_ascii = true;
  for (const char c : name) {
    is_ascii &= static_cast<unsigned char>(c) < 0x80;
    if (c == '/') return Invalid("the name {} holds a '/'", Quote(name));
    // Listings are XML, which cannot carry the others.
    if (static_cast<unsigned char>(c) < 0x20 && c != '\t' && c != '\n' && c != '\r') {
      return Invalid("the name {} holds the control character 0x{:02x}", Quote(name), +c);
    }
  }
  if (is_ascii) return {};
  if (!IsUtf8(name)) return Invalid("the name {} is not UTF-8", Quote(name));
  if (name.find("\xEF\xBF\xBE") != std::string_view::npos ||
      name.find("\xEF\xBF\xBF") != std::string_view::npos) {
    return Invalid("the name {} holds U+FFFE or U+FFFF", Quote(name));
  }
  return {};
}

Status CheckWritableAttribute(std::string_view name) {
  if (name.empty() || name.size() > limits::kAttributeNameBytes) {
    return Invalid("the attribute name {} has {} bytes; it needs 1 to {}", Quote(name), name.size(),
                   limits::kAttributeNameBytes);
  }
  if (std::ranges::any_of(name, [](char c) { return c == ',' || c == '*' || IsControl(c); })) {
    return Invalid("the attribute name {} holds ',', '*' or a control character", Quote(name));
  }
  if (FindSystemAttribute(name)) {
    return Invalid("{} is a system attribute, which is read-only; choose another name",
                   Quote(name));
  }
  return {};
}

}  // namespace sheaf
