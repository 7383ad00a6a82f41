#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/store.h"

// The access keys that a store holds. They are one row group of META.
namespace sheaf::store {

// Of the first three, each may do all that those before it may. kBackup may only back up. The
// numbers are stored.
enum class Role : std::uint8_t { kReadOnly = 1, kReadWrite, kAdmin, kBackup };

// "read-only", "read-write", "admin" or "backup".
std::string_view NameOf(Role role);
Result<Role> ParseRole(std::string_view name);

struct AccessKey {
  using Digest = std::array<unsigned char, 32>;

  std::string name;
  Role role = Role::kReadOnly;
  std::vector<std::string> containers;  // Empty for all.
  std::vector<std::string> tables;      // Paths in those containers. Empty for all.
  Nanos created = 0;
  Digest digest{};  // SHA-256 of the secret, which is never stored.

  bool reaches_all() const { return containers.empty() && tables.empty(); }
  // Whether it may manage keys.
  bool is_root() const { return role == Role::kAdmin && reaches_all(); }
  bool operator==(const AccessKey&) const = default;
};

std::string AccessKeysGroup();
// `key` is the row's.
Result<AccessKey> DecodeAccessKey(std::string_view key, std::string_view row);

// Both are in order of name.
Result<std::vector<AccessKey>> ReadAccessKeys(engine::Reader& reader);
Result<std::vector<AccessKey>> ListAccessKeys(Session& session);

// With `needs_root`, these refuse to leave the store without a key that can manage keys.

// kItemExists if the name is taken. Its tables are the texts of Paths.
Status AddAccessKey(Session& session, const AccessKey& key, bool needs_root);
// kNotFound if there is none of that name.
Status RemoveAccessKey(Session& session, std::string_view name, bool needs_root);

}  // namespace sheaf::store
