#pragma once

#include <cstdint>
#include <optional>

#include "base/clock.h"
#include "model/item.h"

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

struct Directory {
  // What it may hold, so that background work can pass over the others. Never cleared.
  enum Holds : std::uint8_t { kExpiring = 1, kFiles = 2 };

  std::uint64_t id = 0;
  std::uint8_t holds = 0;
  std::optional<std::int64_t> time_to_live;  // Its own default, not an inherited one.
  std::uint32_t mode = 040775;
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  Nanos atime = 0;
  Nanos ctime = 0;
  Nanos mtime = 0;
};

}  // namespace sheaf::store
