#pragma once

#include <cstdint>
#include <optional>

#include "model/path.h"
#include "store/catalog/directory.h"
#include "store/store.h"

// What a file system's chmod, chown and touch change, on items and on directories.
namespace sheaf::store {

inline constexpr std::uint32_t kPermissionBits = 07777;

// What is not set stays as it is.
struct MetadataChange {
  std::optional<std::uint32_t> mode;  // Within kPermissionBits.
  std::optional<std::uint32_t> uid;
  std::optional<std::uint32_t> gid;
  std::optional<Nanos> modified;
  std::optional<Nanos> accessed;

  void ApplyTo(Permissions& permissions) const;
  void ApplyTo(Directory& directory) const;
};

// Like any write it raises the mtime, whatever times it sets. `if_ctime` is as in FileWrite.
// kNotFound if there is no item.
Result<ItemHeader> SetItemMetadata(Session& session, PathView path, const MetadataChange& change,
                                   std::optional<Nanos> if_ctime);

// Makes a directory that must not exist, in one that must.
Result<Directory> CreateDirectory(Session& session, PathView path, const MetadataChange& change);

}  // namespace sheaf::store
