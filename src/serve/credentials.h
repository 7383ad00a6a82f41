#pragma once

#include <memory>
#include <string>

#include "http/message.h"
#include "serve/keyring.h"

// Who sent an HTTP request.
namespace sheaf::serve {

// On a server that lets anyone in, refuses what another site's page makes a browser send.
Status RefuseForeignPages(const Keyring& keyring, const http::Request& request);

// Finds the key of each request on one connection. It remembers the last, to spare the hash.
class KeyFinder {
 public:
  explicit KeyFinder(const Keyring& keyring) : keyring_(keyring) {}

  // Looks in every header that V3IO takes a key from. The key lasts until the next call.
  Result<const AccessKey*> Find(const http::Request& request);

 private:
  Result<const AccessKey*> Find(std::string_view secret);

  const Keyring& keyring_;
  std::uint64_t version_ = 0;
  std::string secret_;
  std::shared_ptr<const AccessKey> key_;
};

}  // namespace sheaf::serve
