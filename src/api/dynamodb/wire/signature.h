#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "http/message.h"
#include "serve/keyring.h"

namespace sheaf::dynamodb {

// Verifies the AWS Signature Version 4 of each request on one connection. It remembers the last
// signing key, which lasts a day and takes five hashes to derive.
class SignatureVerifier {
 public:
  explicit SignatureVerifier(const serve::Keyring& keyring);
  ~SignatureVerifier();

  // The request has its whole body, as it was sent. The key lasts until the next call.
  Result<const serve::AccessKey*> Verify(const http::Request& request, Nanos now);

  // The region that the last request named, or a default. It is safe in an ARN.
  std::string_view region() const { return region_; }

 private:
  struct Authorization;
  struct Hashes;

  Status AdoptCredential(std::string_view credential);
  Status CheckSignature(const http::Request& request, const Authorization& authorization,
                        std::string_view time);

  const serve::Keyring& keyring_;
  const std::unique_ptr<Hashes> hashes_;
  // What `hashes_` and `key_` are for. The version is 0 for nothing.
  std::uint64_t version_ = 0;
  std::string credential_;
  std::shared_ptr<const serve::AccessKey> key_;
  std::string region_;
  std::string text_;
};

}  // namespace sheaf::dynamodb
