// Signature Version 4 for a request whose body differs each time.
#pragma once

#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <array>
#include <string>
#include <string_view>

namespace sheaf::bench {

// The parts of a signature that do not depend on the body.
class Signing {
 public:
  std::string key;                // Already derived for the day, the region and the service.
  std::string canonical_request;  // Up to the body's hash.
  std::string string_to_sign;     // Up to the canonical request's hash.

  std::string Sign(std::string_view body) const {
    const std::string text = string_to_sign + Hash(canonical_request + Hash(body));
    Digest digest{};
    HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), BytesOf(text), text.size(),
         digest.data(), nullptr);
    return Hex(digest);
  }

 private:
  using Digest = std::array<unsigned char, SHA256_DIGEST_LENGTH>;

  static const unsigned char* BytesOf(std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
  }

  static std::string Hex(const Digest& digest) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string text;
    text.reserve(2 * digest.size());
    for (const unsigned char byte : digest) text.append({kDigits[byte >> 4], kDigits[byte & 15]});
    return text;
  }

  static std::string Hash(std::string_view text) {
    Digest digest{};
    SHA256(BytesOf(text), text.size(), digest.data());
    return Hex(digest);
  }
};

}  // namespace sheaf::bench
