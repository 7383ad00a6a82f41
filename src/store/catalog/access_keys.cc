#include "store/catalog/access_keys.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/bytes.h"
#include "base/text.h"
#include "model/names.h"
#include "store/access/audit_trail.h"
#include "store/catalog/staged_names.h"
#include "store/keys/catalog_keys.h"
#include "store/keys/keys.h"

namespace sheaf::store {
namespace {

// The first byte of a key's row. A release that knows only the first kind refuses the second, and
// so cannot take it for a wider key.
constexpr char kPlainKeyRow = 1;
constexpr char kNarrowKeyRow = 2;
// In the order of Role.
constexpr std::string_view kRoleNames[] = {"read-only", "read-write", "admin", "backup"};

bool NeedsNarrowRow(const AccessKey& key) {
  return !key.tables.empty() || key.role == Role::kBackup;
}

Status CheckTableOfKey(const AccessKey& key, std::string_view table) {
  std::string_view rest = table;
  const std::string_view container = TakeUntil(rest, '/');
  SHEAF_TRY(CheckContainerName(container));
  if (!key.containers.empty() && std::ranges::count(key.containers, container) == 0) {
    return Invalid("the table {} is in none of the key's containers; leave out the containers",
                   Quote(table));
  }
  while (!rest.empty()) {
    // A partition shares the schema, the indexes and the feed of its table.
    const std::string_view name = TakeUntil(rest, '/');
    if (IsPartitionName(name) || IsStagedName(name)) {
      return Invalid("{} lies in a partition or a staged directory; give the key its whole table",
                     Quote(table));
    }
  }
  return {};
}

Status CheckAccessKey(const AccessKey& key) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("-_.@").find(c) != std::string_view::npos;
  };
  if (key.name.empty() || key.name.size() > limits::kAccessKeyNameBytes ||
      !std::ranges::all_of(key.name, is_allowed)) {
    return Invalid("{} cannot name a key; use 1 to {} letters, digits and any of - _ . @",
                   Quote(key.name), limits::kAccessKeyNameBytes);
  }
  for (const std::string& container : key.containers) SHEAF_TRY(CheckContainerName(container));
  for (const std::string& table : key.tables) SHEAF_TRY(CheckTableOfKey(key, table));
  return {};
}

std::string EncodeAccessKey(const AccessKey& key) {
  std::string row = {NeedsNarrowRow(key) ? kNarrowKeyRow : kPlainKeyRow,
                     static_cast<char>(key.role)};
  AppendLittle(row, key.created);
  AppendLittle(row, key.digest);
  if (NeedsNarrowRow(key)) {
    AppendVarint(row, key.tables.size());
    for (const std::string& table : key.tables) AppendSized(row, table);
  }
  for (const std::string& container : key.containers) AppendSized(row, container);
  return row;
}

// `change` also edits the list, to show what will be left.
Status ChangeAccessKeys(
    Session& session, bool needs_root,
    absl::FunctionRef<Status(engine::Transaction&, std::vector<AccessKey>&)> change) {
  SHEAF_TRY(session.RequireBlocking());
  return session.engine().Transact(
      {{AccessKeysGroup()}}, [&](engine::Transaction& transaction) -> Status {
        SHEAF_ASSIGN(std::vector<AccessKey> keys, ReadAccessKeys(transaction));
        SHEAF_TRY(change(transaction, keys));
        if (needs_root && std::ranges::none_of(keys, &AccessKey::is_root)) {
          return Invalid(
              "that would leave nobody who can manage keys, as the server has no --access-key; "
              "first create a key with the role admin, for all containers");
        }
        return std::ranges::any_of(keys, NeedsNarrowRow) ? session.RequireFormat(2) : Status();
      });
}

}  // namespace

std::string_view NameOf(Role role) { return kRoleNames[static_cast<std::size_t>(role) - 1]; }

Result<Role> ParseRole(std::string_view name) {
  const auto* const found = std::ranges::find(kRoleNames, name);
  if (found != std::end(kRoleNames)) return static_cast<Role>(found - kRoleNames + 1);
  return Invalid("{} is not a role; use read-only, read-write, admin or backup", Quote(name));
}

std::string AccessKeysGroup() { return Group(Space::kMeta, 0, kAccessKeysLabel); }

Result<AccessKey> DecodeAccessKey(std::string_view key, std::string_view row) {
  ByteReader reader(row);
  const auto kind = reader.Little<char>();
  AccessKey decoded{.name = std::string(key.substr(engine::GroupOf(key).size())),
                    .role = static_cast<Role>(reader.Byte())};
  decoded.created = reader.Little<Nanos>();
  decoded.digest = reader.Little<AccessKey::Digest>();
  for (std::uint64_t left = kind == kNarrowKeyRow ? reader.Varint() : 0; left != 0 && reader.ok();
       --left) {
    decoded.tables.emplace_back(reader.Sized());
  }
  while (!reader.rest().empty()) decoded.containers.emplace_back(reader.Sized());
  if (!reader.ok() || decoded.role < Role::kReadOnly || decoded.role > Role::kBackup ||
      kind != (NeedsNarrowRow(decoded) ? kNarrowKeyRow : kPlainKeyRow)) {
    return Fail(Code::kStorage, "the access key {} is damaged, or from a newer release",
                Quote(decoded.name));
  }
  return decoded;
}

Result<std::vector<AccessKey>> ReadAccessKeys(engine::Reader& reader) {
  std::vector<AccessKey> keys;
  SHEAF_TRY(reader.ForEach(engine::KeyRange::Prefixed(AccessKeysGroup()),
                           [&](std::string_view key, std::string_view row) -> Result<bool> {
                             SHEAF_ASSIGN(keys.emplace_back(), DecodeAccessKey(key, row));
                             return true;
                           }));
  return keys;
}

Result<std::vector<AccessKey>> ListAccessKeys(Session& session) {
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  return ReadAccessKeys(*snapshot);
}

Status AddAccessKey(Session& session, const AccessKey& key, bool needs_root) {
  SHEAF_TRY(CheckAccessKey(key));
  Status added = ChangeAccessKeys(
      session, needs_root, [&](engine::Transaction& transaction, auto& keys) -> Status {
        if (std::ranges::count(keys, key.name, &AccessKey::name) != 0) {
          return Fail(Code::kItemExists,
                      "there is a key named {}; revoke it, or choose another name",
                      Quote(key.name));
        }
        if (keys.size() >= limits::kAccessKeys) {
          return Fail(Code::kTooLarge, "a store holds at most {} keys; revoke one",
                      limits::kAccessKeys);
        }
        transaction.Put(AccessKeysGroup() + key.name, EncodeAccessKey(key));
        keys.push_back(key);
        return {};
      });
  const std::vector<std::string>& places = key.tables.empty() ? key.containers : key.tables;
  const std::string detail =
      fmt::format("{} for {}", NameOf(key.role),
                  places.empty() ? "all" : fmt::to_string(fmt::join(places, ", ")));
  return Audited(session, std::move(added),
                 {.action = "create-key", .target = key.name, .detail = detail});
}

Status RemoveAccessKey(Session& session, std::string_view name, bool needs_root) {
  Status removed = ChangeAccessKeys(
      session, needs_root, [&](engine::Transaction& transaction, auto& keys) -> Status {
        if (std::erase_if(keys, [&](const AccessKey& key) { return key.name == name; }) == 0) {
          // The name is not repeated, since someone may have given the secret in its place.
          return Fail(Code::kNotFound, "no key has that name; `sheaf key list` shows the names");
        }
        transaction.Delete(AccessKeysGroup().append(name));
        return {};
      });
  return Audited(session, std::move(removed), {.action = "revoke-key", .target = name});
}

}  // namespace sheaf::store
