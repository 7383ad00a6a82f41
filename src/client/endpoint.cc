#include "client/endpoint.h"

#include <pwd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>

#include "base/text.h"
#include "client/key_file.h"

namespace sheaf::client {
namespace {

std::string_view Environment(const char* name) {
  const char* const value = std::getenv(name);
  return Trim(value == nullptr ? "" : value);
}

bool HasOnlyAlphanumericsAnd(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || others.find(c) != std::string_view::npos;
  });
}

// packaging/ makes the file and the user.
void TakeServiceKey(Endpoint& endpoint) {
  Result<std::string> key = ReadKeyFile("/etc/sheaf/key");
  const passwd* const user = key ? getpwnam("sheaf") : nullptr;
  if (user == nullptr) return;
  endpoint.access_key = *std::move(key);
  endpoint.key_recipient = user->pw_uid;
}

}  // namespace

Result<Endpoint> Endpoint::Parse(std::string_view address) {
  const auto refuse = [&](std::string_view reason) {
    return Invalid("{} {}; write an address like http://127.0.0.1:8081", Quote(address), reason);
  };
  std::string_view rest = address;
  bool uses_tls = false;
  if (const std::size_t end = rest.find("://"); end != std::string_view::npos) {
    uses_tls = EqualsIgnoringCase(rest.substr(0, end), "https");
    if (!uses_tls && !EqualsIgnoringCase(rest.substr(0, end), "http")) {
      return refuse("is neither HTTP nor HTTPS");
    }
    rest.remove_prefix(end + 3);
  }
  while (rest.ends_with('/')) rest.remove_suffix(1);
  if (rest.find('/') != std::string_view::npos) return refuse("has a path after the host");

  std::optional<std::int64_t> port = uses_tls ? 443 : 80;
  if (const std::size_t colon = rest.rfind(':');
      colon != std::string_view::npos && !rest.ends_with(']')) {
    port = ParseInt(rest.substr(colon + 1));
    rest = rest.substr(0, colon);
  }
  if (!port || *port < 1 || *port > 65'535) return refuse("has no port from 1 to 65535");

  const bool is_ipv6 = rest.starts_with('[') && rest.ends_with(']');
  const std::string_view host = is_ipv6 ? rest.substr(1, rest.size() - 2) : rest;
  if (host.empty() || !HasOnlyAlphanumericsAnd(host, is_ipv6 ? ":." : ".-_")) {
    return refuse("has no valid host");
  }
  return Endpoint{std::string(host), static_cast<std::uint16_t>(*port), uses_tls};
}

Result<Endpoint> Endpoint::FromEnvironment() {
  const std::string_view address = Environment("V3IO_API");
  Result<Endpoint> endpoint = address.empty() ? Endpoint() : Parse(address);
  if (!endpoint) return Within("V3IO_API", endpoint.error());
  endpoint->ca_file = Environment("SHEAF_CA_FILE");
  endpoint->access_key = Environment("V3IO_ACCESS_KEY");
  if (std::ranges::any_of(endpoint->access_key, [](unsigned char c) { return std::iscntrl(c); })) {
    return Invalid("V3IO_ACCESS_KEY holds a control character; set it to the key alone");
  }
  if (endpoint->access_key.empty()) TakeServiceKey(*endpoint);
  return endpoint;
}

std::string Endpoint::Authority() const {
  const bool is_ipv6 = host.find(':') != std::string::npos;
  return is_ipv6 ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace sheaf::client
