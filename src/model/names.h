#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "base/result.h"

namespace sheaf {

inline constexpr std::string_view kSchemaFile = ".#schema";
inline constexpr std::string_view kStoreySchemaFile = ".schema";

// The files in which Frames and storey describe a table.
inline bool IsSchemaFile(std::string_view name) {
  return name == kSchemaFile || name == kStoreySchemaFile;
}

// A subdirectory "attribute=value" is part of the table above it.
inline bool IsPartitionName(std::string_view name) {
  return name.find('=') != std::string_view::npos;
}

// Read-only attributes that the store derives.
enum class SystemAttribute : std::uint8_t {
  kName,
  kSize,
  kMtimeSecs,
  kMtimeNsecs,
  kCtimeSecs,
  kCtimeNsecs,
  kAtimeSecs,
  kAtimeNsecs,
  kMode,
  kUid,
  kGid,
  kInodeNumber,
  kCollectionId,
  kObjType,
  kLastSequenceNum,
  kExpiresSecs,
  // `**` returns those above; these two come only when named.
  kShardingKey,
  kSortingKey,
};

std::optional<SystemAttribute> FindSystemAttribute(std::string_view name);
std::string_view NameOf(SystemAttribute attribute);

// Each fails with kInvalidArgument, quoting the name and the rule it breaks.
Status CheckContainerName(std::string_view name);
// The name of an object or a directory.
Status CheckName(std::string_view name);
// The name, already known to be UTF-8, of an attribute that is to be written or removed.
Status CheckWritableAttribute(std::string_view name);

}  // namespace sheaf
