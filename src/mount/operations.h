#pragma once

#include <fuse_lowlevel.h>

#include "mount/file_system.h"

namespace sheaf::mount {

// The user data of a session that runs these operations.
struct Mounted {
  FileSystem& file_system;
  fuse_session* session = nullptr;
};

// Decodes the kernel's requests, calls the file system, and encodes the replies.
fuse_lowlevel_ops Operations();

}  // namespace sheaf::mount
