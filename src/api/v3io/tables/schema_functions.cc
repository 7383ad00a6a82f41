#include "api/v3io/functions.h"
#include "api/v3io/tables/schema_member.h"
#include "store/catalog/pins.h"
#include "table/plan/partitions.h"
#include "table/schema/inference.h"
#include "table/schema/schema_file.h"

namespace sheaf::web {
namespace {

Status ReplyWith(Call& call, const query::Schema& schema) {
  call.response.body.append(R"({"Schema":)");
  query::AppendSchema(call.response.body, schema);
  call.response.body.push_back('}');
  return {};
}

}  // namespace

Status GetSchema(Call& call) {
  SHEAF_TRY(call.members.Only({}));
  SHEAF_TRY(call.session.MayWait());
  std::vector<std::string> attributes;
  std::optional<query::Schema> schema;
  SHEAF_TRY(store::ReadPinned(call.session, call.target.path, [&]() -> Status {
    SHEAF_ASSIGN(attributes, query::PartitionAttributes(call.session, call.target.path));
    SHEAF_ASSIGN(schema, query::GetSchema(call.session, call.target.path));
    return {};
  }));
  std::string& body = call.response.body;
  body.append(R"({"Schema":)");
  if (schema) {
    query::AppendSchema(body, *schema);
  } else {
    body.append("null");
  }
  body.append(R"(,"PartitionBy":[)");
  for (const std::string& attribute : attributes) {
    if (body.back() != '[') body.push_back(',');
    AppendJsonString(body, attribute);
  }
  body.append("]}");
  return {};
}

Status SetSchema(Call& call) {
  SHEAF_TRY(call.members.Only({"Schema"}));
  SHEAF_TRY(call.session.MayWait());
  SHEAF_ASSIGN(const query::Schema schema, SchemaMember(call.members));
  SHEAF_TRY(query::ReplaceSchema(call.session, call.target.path, schema));
  return ReplyWith(call, schema);
}

Status MergeSchema(Call& call) {
  SHEAF_TRY(call.members.Only({"Schema"}));
  SHEAF_TRY(call.session.MayWait());
  SHEAF_ASSIGN(const query::Schema incoming, SchemaMember(call.members));
  SHEAF_ASSIGN(const query::Schema merged,
               query::MergeSchema(call.session, call.target.path, incoming));
  return ReplyWith(call, merged);
}

Status InferSchema(Call& call) {
  SHEAF_TRY(call.members.Only({"Key", "Save"}));
  SHEAF_TRY(call.session.MayWait());
  SHEAF_ASSIGN(const std::string_view key, call.members.Text("Key"));
  SHEAF_ASSIGN(const bool save, call.members.Flag("Save", true));
  if (save) SHEAF_TRY(ops::RequireRole(call.key, ops::Role::kReadWrite));
  const PathView table = call.target.path;
  return store::ReadPinned(call.session, table, [&]() -> Status {
    SHEAF_ASSIGN(const query::Schema schema, query::InferSchema(call.session, table, key));
    if (save) SHEAF_TRY(query::ReplaceSchema(call.session, table, schema));
    return ReplyWith(call, schema);
  });
}

}  // namespace sheaf::web
