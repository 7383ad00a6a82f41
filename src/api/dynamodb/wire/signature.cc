#include "api/dynamodb/wire/signature.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <openssl/core_names.h>
#include <openssl/crypto.h>
#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "api/dynamodb/wire/errors.h"
#include "base/bytes.h"
#include "base/dynamodb_limits.h"
#include "base/text.h"

namespace sheaf::dynamodb {
namespace {

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";
constexpr std::string_view kDefaultRegion = "us-east-1";
constexpr std::size_t kDateDigits = 8;
constexpr std::size_t kLongestRegion = 64;
// Each takes a pass over all the headers.
constexpr std::ptrdiff_t kMostSignedHeaders = 64;

using Sha256 = std::array<unsigned char, 32>;

const unsigned char* BytesOf(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

void AppendHex(std::string& out, const Sha256& digest) {
  out.append(absl::BytesToHexString({reinterpret_cast<const char*>(digest.data()), digest.size()}));
}

// "20240131T235959Z".
std::optional<std::chrono::sys_seconds> ParseSigningTime(std::string_view text) {
  using namespace std::chrono;
  if (text.size() != 16 || text[kDateDigits] != 'T' || text.back() != 'Z') return std::nullopt;
  const std::int64_t date = ParseInt(text.substr(0, kDateDigits)).value_or(-1);
  const std::int64_t time = ParseInt(text.substr(kDateDigits + 1, 6)).value_or(-1);
  if (date < 0 || time < 0) return std::nullopt;
  const year_month_day civil(year(static_cast<int>(date / 10'000)), month(date / 100 % 100),
                             day(date % 100));
  if (!civil.ok()) return std::nullopt;
  return sys_days(civil) + hours(time / 10'000) + minutes(time / 100 % 100) + seconds(time % 100);
}

Status CheckSigningTime(std::chrono::sys_seconds signed_at, Nanos now) {
  const auto age = std::chrono::seconds(now / kNanosPerSecond) - signed_at.time_since_epoch();
  if (std::chrono::abs(age) <= limits::dynamodb::kClockSkew) return {};
  return Raise(Exception::kInvalidSignature,
               "Signature {}: its time is {} seconds from the server's, and may be {} minutes; set "
               "the clock",
               age.count() > 0 ? "expired" : "not yet current", std::chrono::abs(age).count(),
               limits::dynamodb::kClockSkew.count());
}

// Trimmed, and with each run of blanks as one space.
void AppendCanonicalValue(std::string& out, std::string_view value) {
  value = Trim(value);
  if (value.find(' ') == std::string_view::npos && value.find('\t') == std::string_view::npos) {
    out.append(value);
    return;
  }
  for (const char c : value) {
    const bool is_blank = c == ' ' || c == '\t';
    if (!is_blank || out.back() != ' ') out.push_back(is_blank ? ' ' : c);
  }
}

// A header that is left unsigned could be changed on the way.
Status AppendCanonicalHeaders(std::string& out, const http::Request& request,
                              std::string_view names) {
  if (std::ranges::count(names, ';') >= kMostSignedHeaders) {
    return Raise(Exception::kIncompleteSignature, "SignedHeaders may name {} headers at most",
                 kMostSignedHeaders);
  }
  int required = 0;
  for (std::string_view previous; !names.empty();) {
    const std::string_view name = TakeUntil(names, ';');
    const auto is_upper = [](char c) { return absl::ascii_isupper(c); };
    if (name <= std::exchange(previous, name) || std::ranges::any_of(name, is_upper)) {
      return Raise(Exception::kIncompleteSignature,
                   "SignedHeaders must be distinct, sorted and in lower case");
    }
    required += name == "host" || name == "x-amz-date" || name == "x-amz-target";
    out.append(name).push_back(':');
    bool is_first = true;
    request.ForEachHeader(name, [&](std::string_view value) {
      if (!std::exchange(is_first, false)) out.push_back(',');
      AppendCanonicalValue(out, value);
    });
    out.push_back('\n');
  }
  if (required == 3) return {};
  return Raise(Exception::kIncompleteSignature,
               "SignedHeaders must include host, x-amz-date and x-amz-target");
}

std::string_view RegionIn(std::string_view credential) {
  for (int part = 0; part < 2; ++part) TakeUntil(credential, '/');
  const std::string_view region = TakeUntil(credential, '/');
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || c == '-' || c == '_'; };
  const bool is_plain = region.size() <= kLongestRegion && std::ranges::all_of(region, is_allowed);
  return is_plain && !region.empty() ? region : kDefaultRegion;
}

Failure CannotHash() { return Fail(Code::kUnavailable, "OpenSSL could not hash; try again"); }

}  // namespace

struct SignatureVerifier::Authorization {
  // A part that is missing stays empty.
  explicit Authorization(std::string_view header) {
    if (TakeUntil(header, ' ') != kAlgorithm) return;
    while (!header.empty()) {
      std::string_view value = Trim(TakeUntil(header, ','));
      const std::string_view name = TakeUntil(value, '=');
      if (name == "Credential") credential = value;
      if (name == "SignedHeaders") signed_headers = value;
      if (name == "Signature") signature = value;
    }
  }

  std::string_view credential;  // "<key id>/<date>/<region>/dynamodb/aws4_request".
  std::string_view signed_headers;
  std::string_view signature;
};

// Looking an algorithm up, or making a context, costs more than hashing a request.
struct SignatureVerifier::Hashes {
  bool Digest(std::string_view text, Sha256& digest) const {
    static const EVP_MD* const sha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
    return plain && EVP_DigestInit_ex2(plain.get(), sha256, nullptr) == 1 &&
           EVP_DigestUpdate(plain.get(), text.data(), text.size()) == 1 &&
           EVP_DigestFinal_ex(plain.get(), digest.data(), nullptr) == 1;
  }

  bool SetKey(const unsigned char* key, std::size_t size) {
    static EVP_MAC* const hmac = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
    if (!keyed) keyed.reset(EVP_MAC_CTX_new(hmac));
    char name[] = "SHA256";
    const OSSL_PARAM parameters[] = {
        OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, name, 0),
        OSSL_PARAM_construct_end()};
    return keyed && EVP_MAC_init(keyed.get(), key, size, parameters) == 1;
  }

  bool Sign(std::string_view text, Sha256& digest) const {
    std::size_t size = 0;
    return EVP_MAC_init(keyed.get(), nullptr, 0, nullptr) == 1 &&
           EVP_MAC_update(keyed.get(), BytesOf(text), text.size()) == 1 &&
           EVP_MAC_final(keyed.get(), digest.data(), &size, digest.size()) == 1;
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> plain{EVP_MD_CTX_new(), EVP_MD_CTX_free};
  std::unique_ptr<EVP_MAC_CTX, void (*)(EVP_MAC_CTX*)> keyed{nullptr, EVP_MAC_CTX_free};
};

SignatureVerifier::SignatureVerifier(const serve::Keyring& keyring)
    : keyring_(keyring), hashes_(std::make_unique<Hashes>()) {}

SignatureVerifier::~SignatureVerifier() = default;

Result<const serve::AccessKey*> SignatureVerifier::Verify(const http::Request& request, Nanos now) {
  const std::optional<std::string_view> header = request.Header("authorization");
  const Authorization authorization(header.value_or(""));
  if (keyring_.is_open()) {
    region_ = RegionIn(authorization.credential);
    version_ = 0;
    // The first key may have been created just now.
    key_ = keyring_.Find("");
    if (key_ != nullptr) return key_.get();
  }
  if (!header) {
    return Raise(Exception::kMissingAuthenticationToken,
                 "Request is missing Authentication Token; sign it with an AWS SDK");
  }
  const std::string_view time = Trim(request.Header("x-amz-date").value_or(""));
  const std::optional<std::chrono::sys_seconds> signed_at = ParseSigningTime(time);
  if (!signed_at || authorization.signed_headers.empty() || authorization.signature.empty() ||
      std::ranges::count(authorization.credential, '/') != 4) {
    return Raise(Exception::kIncompleteSignature,
                 "Authorization must be {} with a Credential of five parts, SignedHeaders and a "
                 "Signature, and X-Amz-Date a time like 20240131T235959Z",
                 kAlgorithm);
  }
  if (version_ != keyring_.version() || authorization.credential != credential_) {
    SHEAF_TRY(AdoptCredential(authorization.credential));
  }
  SHEAF_TRY(CheckSigningTime(*signed_at, now));
  Status checked = CheckSignature(request, authorization, time);
  Recycle(text_);
  SHEAF_TRY(std::move(checked));
  return key_.get();
}

Status SignatureVerifier::AdoptCredential(std::string_view credential) {
  version_ = 0;
  const std::uint64_t version = keyring_.version();
  std::string_view scope = credential;
  Result<serve::Keyring::Signer> signer = keyring_.FindSigner(TakeUntil(scope, '/'));
  if (!signer) {
    return Raise(Exception::kUnrecognizedClient,
                 "The security token included in the request is invalid: {}",
                 signer.error().detail);
  }
  if (!scope.ends_with("/dynamodb/aws4_request")) {
    return Raise(
        Exception::kInvalidSignature,
        "Credential should be scoped to the service 'dynamodb', and end in 'aws4_request'");
  }
  const std::string first = "AWS4" + signer->secret;
  if (!hashes_->SetKey(BytesOf(first), first.size())) return CannotHash();
  for (Sha256 key; !scope.empty();) {
    if (!hashes_->Sign(TakeUntil(scope, '/'), key) || !hashes_->SetKey(key.data(), key.size())) {
      return CannotHash();
    }
  }
  key_ = std::move(signer->key);
  credential_ = credential;
  region_ = RegionIn(credential);
  version_ = version;
  return {};
}

Status SignatureVerifier::CheckSignature(const http::Request& request,
                                         const Authorization& authorization,
                                         std::string_view time) {
  Sha256 digest;
  if (!hashes_->Digest(request.body, digest)) return CannotHash();
  text_.assign("POST\n/\n\n");
  SHEAF_TRY(AppendCanonicalHeaders(text_, request, authorization.signed_headers));
  AppendHex(text_.append("\n").append(authorization.signed_headers).append("\n"), digest);
  if (!hashes_->Digest(text_, digest)) return CannotHash();

  std::string_view scope = authorization.credential;
  TakeUntil(scope, '/');
  text_.assign(kAlgorithm).append("\n").append(time).append("\n").append(scope).append("\n");
  AppendHex(text_, digest);
  if (!hashes_->Sign(text_, digest)) return CannotHash();
  text_.clear();
  AppendHex(text_, digest);
  const std::string_view given = authorization.signature;
  if (TakeUntil(scope, '/') == time.substr(0, kDateDigits) && given.size() == text_.size() &&
      CRYPTO_memcmp(given.data(), text_.data(), given.size()) == 0) {
    return {};
  }
  return Raise(
      Exception::kInvalidSignature,
      "The request signature we calculated does not match the signature you provided. Use "
      "the key's signing secret as the secret access key, and let no proxy change the Host");
}

}  // namespace sheaf::dynamodb
