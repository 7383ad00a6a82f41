// The functions that manage access keys. Their URL is "/".

#include "api/v3io/functions.h"
#include "api/v3io/times.h"
#include "base/json_writer.h"

namespace sheaf::v3io {
namespace {

void WriteMembers(JsonWriter& json, const serve::AccessKey& key) {
  json.Member("Name", key.name).Member("Role", NameOf(key.role));
  json.ArrayMember("Containers", key.containers).ArrayMember("Tables", key.tables);
}

Result<std::vector<std::string>> NamesMember(const Members& members, std::string_view member) {
  std::vector<std::string> names;
  SHEAF_ASSIGN(const auto array, members.Array(member, limits::kAccessKeyContainers));
  if (!array) return names;
  if (array->size() == 0) return Invalid("{} is empty; name some, or leave it out for all", member);
  SHEAF_TRY(array->ForEachElement([&](Json name) -> Status {
    if (!name.AsString()) return Invalid("{} holds names, which are strings", member);
    names.emplace_back(*name.AsString());
    return {};
  }));
  return names;
}

Result<std::vector<std::string>> TablesMember(const Members& members) {
  SHEAF_ASSIGN(std::vector<std::string> tables, NamesMember(members, "Tables"));
  for (std::string& table : tables) {
    Result<Path> path = Path::Parse(table);
    if (path && path->view().empty()) path = Invalid("a path is empty; write one like bigdata/t");
    if (!path) return Within("Tables", std::move(path.error()));
    table = path->view().text();
  }
  return tables;
}

}  // namespace

Status CreateKey(Call& call) {
  SHEAF_TRY(call.members.Only({"Name", "Role", "Containers", "Tables"}));
  serve::AccessKey key;
  SHEAF_ASSIGN(key.name, call.members.RequiredText("Name"));
  SHEAF_ASSIGN(const std::string_view role, call.members.RequiredText("Role"));
  SHEAF_ASSIGN(key.role, store::ParseRole(role));
  SHEAF_ASSIGN(key.containers, NamesMember(call.members, "Containers"));
  SHEAF_ASSIGN(key.tables, TablesMember(call.members));
  SHEAF_ASSIGN(const std::string secret, call.keyring.Create(call.session, key));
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

Status DescribeKey(Call& call) {
  SHEAF_TRY(call.members.Only({}));
  JsonWriter json(call.response.body);
  WriteMembers(json.BeginObject(), call.key);
  const std::string_view only = serve::OnlyContainerOf(call.key);
  json.Member("KeyId", call.keyring.IdOf(call.key));
  json.Member("DynamoDbContainer",
              only.empty() ? std::string_view(call.settings.dynamodb_container) : only);
  json.Member("Open", call.keyring.is_open()).EndObject();
  return {};
}

Status RevokeKey(Call& call) {
  SHEAF_TRY(call.members.Only({"Name"}));
  SHEAF_ASSIGN(const std::string_view name, call.members.RequiredText("Name"));
  SHEAF_TRY(call.keyring.Revoke(call.session, name));
  call.response.body = "{}";
  return {};
}

}  // namespace sheaf::v3io
