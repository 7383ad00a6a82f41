#pragma once

#include <sys/types.h>

#include <optional>

namespace sheaf::client {

// The user whose process accepted the other end of a connected TCP socket. Nullopt if that end is
// not on this machine, or if the kernel does not say. It waits a few seconds for the accept.
std::optional<uid_t> PeerUser(int socket);

}  // namespace sheaf::client
