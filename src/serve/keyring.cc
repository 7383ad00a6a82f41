#include "serve/keyring.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>
#include <openssl/crypto.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include "base/bytes.h"
#include "base/log.h"
#include "base/text.h"
#include "serve/periodic.h"

namespace sheaf::serve {
namespace {

using std::chrono::steady_clock;

constexpr std::chrono::seconds kFreshFor{5};
constexpr std::string_view kServerKeyId = "sheaf";
constexpr std::size_t kSigningSecretBytes = 20;

// A secret has 192 random bits, so neither a salt nor a slow hash would add anything.
AccessKey::Digest DigestOf(std::string_view secret) {
  AccessKey::Digest digest;
  SHA256(reinterpret_cast<const unsigned char*>(secret.data()), secret.size(), digest.data());
  return digest;
}

// In hexadecimal, since some headers that carry a key give '/' and ':' a meaning.
Result<std::string> NewSecret() {
  std::array<char, 24> bytes;
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size()) != 1) {
    return Fail(Code::kUnavailable, "the system gave no random bytes; try again");
  }
  return "sheaf_" + absl::BytesToHexString({bytes.data(), bytes.size()});
}

}  // namespace

Status RequireRole(const AccessKey& key, Role role) {
  if (role == Role::kBackup) return {};
  if (key.role == Role::kBackup) {
    return Fail(Code::kForbidden, "the access key '{}' can only back up; use one with the role {}",
                key.name, NameOf(role));
  }
  if (key.role < role) {
    return Fail(Code::kForbidden, "the access key '{}' is {}; use one with the role {}", key.name,
                NameOf(key.role), NameOf(role));
  }
  if (role != Role::kAdmin || key.tables.empty()) return {};
  return Fail(Code::kForbidden,
              "the access key '{}' is only for some tables; use an admin key for the container",
              key.name);
}

Status RequireWholeStore(const AccessKey& key, Role role) {
  if (key.reaches_all() && (key.role == role || key.role == Role::kAdmin)) return {};
  return Fail(Code::kForbidden, "this needs an admin key {}for all containers, and '{}' is not one",
              role == Role::kBackup ? "or a backup key " : "", key.name);
}

std::string_view OnlyContainerOf(const AccessKey& key) {
  std::string_view only;
  for (std::string_view path : key.tables.empty() ? key.containers : key.tables) {
    const std::string_view container = TakeUntil(path, '/');
    if (!only.empty() && container != only) return {};
    only = container;
  }
  return only;
}

// A part of the hash of a random secret tells nothing of the secret.
std::string KeyIdOf(const AccessKey& key) {
  return fmt::format("SHEAF{:016X}", LoadBig64(reinterpret_cast<const char*>(key.digest.data())));
}

std::string KeyIdOfSecret(std::string_view secret) { return KeyIdOf({.digest = DigestOf(secret)}); }

Keyring::Keyring(store::Store& store, Options options)
    : store_(store),
      host_(std::move(options.host)),
      server_secret_(options.server_key),
      signing_secret_(options.signing_secret ? options.signing_secret : options.server_key),
      is_open_(!options.server_key) {
  if (!options.server_key) return;
  server_key_ = {.name = "--access-key", .role = Role::kAdmin};
  server_key_->digest = DigestOf(*options.server_key);
}

Result<std::unique_ptr<Keyring>> Keyring::Open(store::Store& store, Options options) {
  std::unique_ptr<Keyring> keyring(new Keyring(store, std::move(options)));
  SHEAF_TRY(keyring->Reload());
  keyring->poller_ = EachSecond(std::bind_front(&Keyring::Poll, keyring.get()));
  return keyring;
}

bool Keyring::is_fresh() const { return steady_clock::now() - reloaded_.load() < kFreshFor; }

std::shared_ptr<const AccessKey> Keyring::Find(std::string_view secret) const {
  static const auto anyone = std::make_shared<const AccessKey>(AccessKey{.role = Role::kAdmin});
  if (is_open_) return anyone;
  std::unique_lock lock(keys_mutex_);
  const std::shared_ptr<const Keys> keys = keys_;
  lock.unlock();

  const AccessKey::Digest digest = DigestOf(secret);
  const AccessKey* found = nullptr;
  for (const AccessKey& key : *keys) {
    if (CRYPTO_memcmp(key.digest.data(), digest.data(), digest.size()) == 0) found = &key;
  }
  return found != nullptr ? std::shared_ptr<const AccessKey>(keys, found) : nullptr;
}

Result<Keyring::Signer> Keyring::FindSigner(std::string_view id) const {
  if (server_key_ && id == kServerKeyId) {
    return Signer{std::make_shared<const AccessKey>(*server_key_), *server_secret_};
  }
  std::optional<std::string> secret = SigningSecretOf(id);
  if (!secret) {
    return Fail(Code::kUnauthenticated,
                "no key can sign, as the server has nothing to derive signing secrets from; start "
                "it with --signing-secret-file or --access-key-file");
  }
  std::unique_lock lock(keys_mutex_);
  const std::shared_ptr<const Keys> keys = keys_;
  lock.unlock();
  for (const AccessKey& key : *keys) {
    if (key != server_key_ && KeyIdOf(key) == id) return Signer{{keys, &key}, *std::move(secret)};
  }
  // The id is not repeated, since someone may have given a secret in its place.
  return Fail(Code::kUnauthenticated, "no key has that id; `sheaf key list` shows the ids");
}

// The server's own secret may be weak, so no part of its hash is shown.
std::string Keyring::IdOf(const AccessKey& key) const {
  return key.name.empty() || key == server_key_ ? std::string(kServerKeyId) : KeyIdOf(key);
}

std::optional<std::string> Keyring::SigningSecretOf(std::string_view id) const {
  if (!signing_secret_) return std::nullopt;
  const std::string text = fmt::format("sheaf signing secret {}", id);
  AccessKey::Digest digest;
  if (HMAC(EVP_sha256(), signing_secret_->data(), static_cast<int>(signing_secret_->size()),
           reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data(),
           nullptr) == nullptr) {
    return std::nullopt;
  }
  return absl::BytesToHexString(
      {reinterpret_cast<const char*>(digest.data()), kSigningSecretBytes});
}

Result<std::string> Keyring::Create(store::Session& session, AccessKey key) {
  SHEAF_ASSIGN(std::string secret, NewSecret());
  key.digest = DigestOf(secret);
  key.created = store_.Now();
  SHEAF_TRY(store::AddAccessKey(session, key, /*needs_root=*/!server_key_));
  // If this fails, so does all else until a poll succeeds.
  std::ignore = Reload();
  return secret;
}

Status Keyring::Revoke(store::Session& session, std::string_view name) {
  SHEAF_TRY(store::RemoveAccessKey(session, name, /*needs_root=*/!server_key_));
  std::ignore = Reload();
  return {};
}

// A key shows before it is durable, which is harmless: nobody has its secret until then.
Status Keyring::Reload() {
  const std::lock_guard reloading(reload_mutex_);
  store::Session session(store_, engine::SessionMode::kBlocking);
  SHEAF_ASSIGN(Keys keys, store::ListAccessKeys(session));
  reloaded_ = steady_clock::now();
  if (server_key_) keys.push_back(*server_key_);
  if (keys == *keys_) return {};
  const std::lock_guard lock(keys_mutex_);
  keys_ = std::make_shared<Keys>(std::move(keys));
  is_open_ = false;
  ++version_;
  return {};
}

void Keyring::Poll() {
  const Status reloaded = Reload();
  if (!reloaded && !poll_failed_) {
    LogError(fmt::format("cannot read the access keys, so those last read still hold: {}",
                         reloaded.error().detail));
  }
  poll_failed_ = !reloaded;
}

}  // namespace sheaf::serve
