#include "web/access.h"

#include "base/text.h"

namespace sheaf::web {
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
  if (scheme == "AWS") return std::string(header.substr(0, header.rfind(':')));
  return std::string(scheme.starts_with("AWS4-") ? Between(header, "Credential=", '/') : "");
}

std::string KeyInCookie(std::string_view header) {
  std::string cookies;
  http::AppendUnescaped(cookies, header);
  return std::string(Between(Between(cookies, "session=j:", ';'), R"("sid":")", '"'));
}

}  // namespace

bool KeyMatches(std::string_view access_key, std::string_view offered) {
  if (access_key.empty()) return true;
  // The time taken does not tell how much of a guess was right.
  std::size_t difference = access_key.size() ^ offered.size();
  for (std::size_t i = 0; i < offered.size(); ++i) {
    difference |=
        static_cast<unsigned char>(offered[i] ^ access_key[std::min(i, access_key.size() - 1)]);
  }
  return difference == 0;
}

bool IsAuthenticated(std::string_view access_key, const http::Request& request) {
  if (access_key.empty()) return true;
  if (const auto key = request.Header("x-v3io-session-key")) return KeyMatches(access_key, *key);
  if (const auto header = request.Header("authorization")) {
    return KeyMatches(access_key, KeyInAuthorization(*header));
  }
  return KeyMatches(access_key, KeyInCookie(request.Header("cookie").value_or("")));
}

}  // namespace sheaf::web
