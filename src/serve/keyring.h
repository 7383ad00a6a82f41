#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "store/catalog/access_keys.h"

namespace sheaf::serve {

using store::AccessKey;
using store::Role;

// These are kForbidden otherwise. Which paths a key opens is the store's to check: see
// store/access/caller.h.

// Whether the key may do what this role may. Every key may back up what it reaches, and none with
// tables may do what only an admin may.
Status RequireRole(const AccessKey& key, Role role);
// For work on the whole store, which `role` or an admin may do with a key that reaches all.
Status RequireWholeStore(const AccessKey& key, Role role);

// Empty unless all that the key reaches lies in one container.
std::string_view OnlyContainerOf(const AccessKey& key);

// What names a stored key in an AWS signature. It is public, opens nothing, and is never used
// again.
std::string KeyIdOf(const AccessKey& key);
std::string KeyIdOfSecret(std::string_view secret);

// The keys that open a server: its own, and a copy of the store's. A change made here holds at
// once, and one made by another server within about a second. Safe to use from any thread.
class Keyring {
 public:
  struct Options {
    std::optional<std::string> server_key;  // An admin key for all containers.
    std::string host;                       // The name that the server was told to listen on.
    // What the stored keys' signing secrets are derived from, so that the store alone gives none.
    std::optional<std::string> signing_secret;
  };

  struct Signer {
    std::shared_ptr<const AccessKey> key;
    std::string secret;
  };

  static Result<std::unique_ptr<Keyring>> Open(store::Store& store, Options options);

  // Whether anyone is let in. So it is only until there is a key: revoking the last opens nothing.
  bool is_open() const { return is_open_; }
  const std::string& host() const { return host_; }
  // Changes whenever `Find` may answer differently.
  std::uint64_t version() const { return version_; }
  // Whether the keys could be read lately, which shows that the store answers.
  bool is_fresh() const;

  // Null if it opens nothing. The time taken tells nothing of the stored keys.
  std::shared_ptr<const AccessKey> Find(std::string_view secret) const;
  // The same by a key's id, which for the server's own is "sheaf". kUnauthenticated if none signs
  // so.
  Result<Signer> FindSigner(std::string_view id) const;
  // The id by which `FindSigner` finds this key.
  std::string IdOf(const AccessKey& key) const;
  // For a stored key. Nullopt if the server has nothing to derive it from.
  std::optional<std::string> SigningSecretOf(std::string_view id) const;

  // Takes the name, role, containers and tables of `key`. Returns its secret, which is kept
  // nowhere.
  Result<std::string> Create(store::Session& session, AccessKey key);
  Status Revoke(store::Session& session, std::string_view name);

 private:
  using Keys = std::vector<AccessKey>;
  using Time = std::chrono::steady_clock::time_point;

  Keyring(store::Store& store, Options options);
  Status Reload();
  void Poll();

  store::Store& store_;
  const std::string host_;
  const std::optional<std::string> server_secret_;
  const std::optional<std::string> signing_secret_;
  std::optional<AccessKey> server_key_;
  std::atomic<bool> is_open_;
  std::atomic<std::uint64_t> version_ = 1;
  std::atomic<Time> reloaded_;

  std::mutex reload_mutex_;  // Keeps an older reading from replacing a newer one.
  mutable std::mutex keys_mutex_;
  std::shared_ptr<const Keys> keys_ = std::make_shared<Keys>();

  bool poll_failed_ = false;
  std::jthread poller_;
};

}  // namespace sheaf::serve
