#pragma once

#include <cstdint>
#include <string>

#include "client/client.h"

// The store as a local file system, through FUSE and the web API. docs/guides/mount.md says how it
// behaves.
namespace sheaf::mount {

struct Options {
  client::Endpoint endpoint;
  // The directory that the mount point shows. Empty for the list of containers.
  Path root;
  std::string mount_point;
  bool read_only = false;
};

// Mounts, calls `announce`, and serves until SIGINT, SIGTERM, SIGHUP or an unmount from outside.
// Returns how many requests it made.
Result<std::uint64_t> Run(const Options& options, absl::FunctionRef<Status()> announce);

}  // namespace sheaf::mount
