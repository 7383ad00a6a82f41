// The functions that manage access keys. Their URL is "/".

#include "api/v3io/functions.h"
#include "api/v3io/times.h"
#include "base/json_writer.h"
#include "base/log.h"

namespace sheaf::v3io {
namespace {

void WriteMembers(JsonWriter& json, const serve::AccessKey& key) {
  json.Member("Name", key.name).Member("Role", NameOf(key.role));
  json.ArrayMember("Containers", key.containers);
}

Result<std::vector<std::string>> ContainersMember(const Members& members) {
  std::vector<std::string> names;
  SHEAF_ASSIGN(const auto array, members.Array("Containers", limits::kAccessKeyContainers));
  if (!array) return names;
  if (array->size() == 0) return Invalid("Containers is empty; name some, or leave it out for all");
  SHEAF_TRY(array->ForEachElement([&](Json name) -> Status {
    if (!name.AsString()) return Invalid("Containers holds names, which are strings");
    names.emplace_back(*name.AsString());
    return {};
  }));
  return names;
}

}  // namespace

Status CreateKey(Call& call) {
  SHEAF_TRY(call.members.Only({"Name", "Role", "Containers"}));
  serve::AccessKey key;
  SHEAF_ASSIGN(key.name, call.members.RequiredText("Name"));
  SHEAF_ASSIGN(const std::string_view role, call.members.RequiredText("Role"));
  SHEAF_ASSIGN(key.role, store::ParseRole(role));
  SHEAF_ASSIGN(key.containers, ContainersMember(call.members));
  SHEAF_ASSIGN(const std::string secret, call.keyring.Create(call.session, key));
  LogInfo("created an access key", {{"name", key.name}, {"role", role}, {"by", call.key.name}});
  JsonWriter json(call.response.body);
  WriteMembers(json.BeginObject(), key);
  const std::string id = serve::KeyIdOfSecret(secret);
  json.Member("Key", secret).Member("KeyId", id);
  if (const auto signing = call.keyring.SigningSecretOf(id)) json.Member("SigningSecret", *signing);
  json.EndObject();
  call.response.AddHeader("Cache-Control", "no-store");
  return {};
}

Status ListKeys(Call& call) {
  SHEAF_TRY(call.members.Only({}));
  SHEAF_ASSIGN(const std::vector<serve::AccessKey> keys, store::ListAccessKeys(call.session));
  JsonWriter json(call.response.body);
  json.BeginObject().Key("Keys").BeginArray();
  for (const serve::AccessKey& key : keys) {
    std::string created;
    AppendIsoTime(created, key.created, 3);
    WriteMembers(json.BeginObject(), key);
    json.Member("Created", created + 'Z').Member("KeyId", serve::KeyIdOf(key)).EndObject();
  }
  json.EndArray().EndObject();
  return {};
}

Status RevokeKey(Call& call) {
  SHEAF_TRY(call.members.Only({"Name"}));
  SHEAF_ASSIGN(const std::string_view name, call.members.RequiredText("Name"));
  SHEAF_TRY(call.keyring.Revoke(call.session, name));
  LogInfo("revoked an access key", {{"name", name}, {"by", call.key.name}});
  call.response.body = "{}";
  return {};
}

}  // namespace sheaf::v3io
