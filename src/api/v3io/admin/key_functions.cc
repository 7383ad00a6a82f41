// The functions that manage access keys. Their URL is "/".

#include "api/v3io/functions.h"
#include "api/v3io/times.h"
#include "base/log.h"

namespace sheaf::v3io {
namespace {

// Leaves the object open.
void AppendKey(std::string& out, const serve::AccessKey& key) {
  AppendJsonString(out.append(R"({"Name":)"), key.name);
  AppendJsonString(out.append(R"(,"Role":)"), NameOf(key.role));
  out.append(R"(,"Containers":[)");
  for (const std::string& container : key.containers) {
    if (out.back() != '[') out.push_back(',');
    AppendJsonString(out, container);
  }
  out.push_back(']');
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
  AppendKey(call.response.body, key);
  call.response.body += fmt::format(R"(,"Key":"{}"}})", secret);
  call.response.AddHeader("Cache-Control", "no-store");
  return {};
}

Status ListKeys(Call& call) {
  SHEAF_TRY(call.members.Only({}));
  SHEAF_ASSIGN(const std::vector<serve::AccessKey> keys, store::ListAccessKeys(call.session));
  std::string& out = call.response.body = R"({"Keys":[)";
  for (const serve::AccessKey& key : keys) {
    if (out.back() != '[') out.push_back(',');
    AppendKey(out, key);
    AppendIsoTime(out.append(R"(,"Created":")"), key.created, 3);
    out.append(R"(Z"})");
  }
  out.append("]}");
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
