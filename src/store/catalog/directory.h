#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "model/item.h"
#include "store/catalog/table.h"

namespace sheaf::store {

// A directory's id is its container's id above this many bits of a counter. None is ever reused.
inline constexpr int kDirectoryCounterBits = 40;

inline std::uint64_t ContainerOf(std::uint64_t directory) {
  return directory >> kDirectoryCounterBits;
}
inline std::uint64_t RootOf(std::uint64_t container) { return container << kDirectoryCounterBits; }

inline std::uint32_t InodeOfDirectory(std::uint64_t directory) {
  return (directory - RootOf(ContainerOf(directory))) % (kFirstFileInode - 1) + 1;
}

// A directory's stored entry.
struct Directory {
  std::uint64_t id = 0;
  std::uint8_t holds = 0;
  TableDef definition;  // Its own, without what it inherits.
  std::uint32_t mode = 040775;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  Nanos atime = 0;
  Nanos ctime = 0;
  Nanos mtime = 0;
};

std::string EncodeDirectory(const Directory& directory);
// kStorage if it is damaged.
Result<Directory> DecodeDirectory(std::string_view row);

}  // namespace sheaf::store
