#include "store/catalog/staged_names.h"

#include <fmt/format.h>

#include "base/hash.h"
#include "base/text.h"

namespace sheaf::store {
namespace {

constexpr std::string_view kStagedNamePrefix = ".staged-";

struct StagedNameParts {
  std::string_view id;
  std::string_view table_tag;
};

// Both are empty unless the name is a staged one.
StagedNameParts SplitStagedName(std::string_view name) {
  if (!IsStagedName(name)) return {};
  name.remove_prefix(kStagedNamePrefix.size());
  const std::string_view id = TakeUntil(name, '-');
  return {id, name};
}

std::string TagOfTable(std::string_view name) { return fmt::format("{:016x}", Hash(name)); }

}  // namespace

std::string StagedName(std::uint64_t id, std::string_view table_name) {
  std::string tag = TagOfTable(table_name);
  if (const std::string_view inherited = SplitStagedName(table_name).table_tag;
      inherited.size() == tag.size()) {
    tag = inherited;
  }
  return fmt::format("{}{:x}-{}", kStagedNamePrefix, id, tag);
}

bool IsStagedName(std::string_view name) { return name.starts_with(kStagedNamePrefix); }

bool IsStagedFor(std::string_view name, std::string_view table_name) {
  return IsStagedName(name) && SplitStagedName(name).table_tag == TagOfTable(table_name);
}

bool IsStagedWithId(std::string_view name, std::uint64_t id) {
  return SplitStagedName(name).id == fmt::format("{:x}", id);
}

}  // namespace sheaf::store
