#include "serve/credentials.h"

#include <absl/strings/match.h>
#include <openssl/crypto.h>

#include "base/text.h"

namespace sheaf::serve {
namespace {

// What stands between `opening` and the next `closing`.
std::string_view Between(std::string_view text, std::string_view opening, char closing) {
  const std::size_t at = text.find(opening);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + opening.size());
  return TakeUntil(text, closing);
}

// Signatures are not checked: the key itself is the secret.
std::string KeyInAuthorization(std::string_view header) {
  const std::string_view scheme = TakeUntil(header, ' ');
  header = Trim(header);
  if (EqualsIgnoringCase(scheme, "Basic")) {
    const std::string pair = DecodeBase64(header).value_or("");
    std::string_view password = pair;
    TakeUntil(password, ':');
    return std::string(password);
  }
  if (EqualsIgnoringCase(scheme, "Bearer")) return std::string(header);
  if (scheme == "AWS") return std::string(header.substr(0, header.rfind(':')));
  return std::string(scheme.starts_with("AWS4-") ? Between(header, "Credential=", '/') : "");
}

std::string KeyInCookie(std::string_view header) {
  std::string cookies;
  http::AppendUnescaped(cookies, header);
  return std::string(Between(Between(cookies, "session=j:", ';'), R"("sid":")", '"'));
}

// Whether no stranger's DNS server can point `host` at this machine.
bool IsLocalName(std::string_view host) {
  return host.find('.') == std::string_view::npos ||
         host.find_first_not_of("0123456789.") == std::string_view::npos ||
         absl::EndsWithIgnoreCase({host.data(), host.size()}, ".localhost");
}

}  // namespace

Status RefuseForeignPages(const Keyring& keyring, const http::Request& request) {
  if (!keyring.is_open()) return {};
  // After DNS rebinding a page is of the server's own origin, and only the name shows it.
  const std::string_view authority = request.Header("host").value_or("");
  const std::string_view host = authority.substr(0, authority.find(':'));
  if (!IsLocalName(host) && !EqualsIgnoringCase(host, keyring.host())) {
    return Fail(Code::kUnauthenticated,
                "a server without an access key answers only to its address or to localhost, and "
                "not to {}, which could be a web page's; use those, or start it with --access-key",
                Quote(host));
  }
  const std::optional<std::string_view> origin = request.Header("origin");
  const std::string_view site = request.Header("sec-fetch-site").value_or("none");
  if ((origin && !origin->ends_with(fmt::format("://{}", authority))) ||
      (site != "none" && site != "same-origin")) {
    return Fail(Code::kUnauthenticated,
                "a server without an access key refuses requests from other sites' web pages; "
                "start it with --access-key");
  }
  return {};
}

Result<const AccessKey*> KeyFinder::Find(const http::Request& request) {
  if (const auto key = request.Header("x-v3io-session-key")) return Find(*key);
  if (const auto header = request.Header("authorization")) return Find(KeyInAuthorization(*header));
  return Find(KeyInCookie(request.Header("cookie").value_or("")));
}

Result<const AccessKey*> KeyFinder::Find(std::string_view secret) {
  // A proxy sends several users' requests on one connection, so this too takes constant time.
  const std::uint64_t version = keyring_.version();
  if (version != version_ || secret.size() != secret_.size() ||
      CRYPTO_memcmp(secret.data(), secret_.data(), secret.size()) != 0) {
    key_ = keyring_.Find(secret);
    version_ = key_ != nullptr ? version : 0;
    secret_ = key_ != nullptr ? secret : "";
  }
  if (key_ != nullptr) return key_.get();
  return Fail(Code::kUnauthenticated,
              "the access key is missing or wrong; send it in the header X-v3io-session-key");
}

}  // namespace sheaf::serve
