#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.h"

namespace sheaf::client {

// Where a server listens, and the key to show it.
struct Endpoint {
  // Takes "http://host:port", the same with https, "host:port" or "[::1]:port", with or without a
  // final slash. As in V3IO's SDKs, no port means 80, or 443.
  static Result<Endpoint> Parse(std::string_view address);

  // Reads V3IO_API, V3IO_ACCESS_KEY and SHEAF_CA_FILE. Unset or empty, they leave the defaults
  // below. Without V3IO_ACCESS_KEY, it takes the key of the Debian package's service if it can
  // read that.
  static Result<Endpoint> FromEnvironment();

  // "host:port".
  std::string Authority() const;
  std::string Url() const { return (uses_tls ? "https://" : "http://") + Authority(); }

  std::string host = "127.0.0.1";
  std::uint16_t port = 8081;
  bool uses_tls = false;
  std::string ca_file;  // The PEM certificates to trust; empty for the system's.
  std::string access_key;
  // If set, the key is sent only to a process of this user on this machine. An address proves
  // nothing: anyone may take the service's port while it is down, or forward it elsewhere.
  std::optional<uid_t> key_recipient;
  // A request fails once the server has neither taken nor sent a byte for this long.
  std::optional<std::chrono::seconds> timeout;
};

}  // namespace sheaf::client
