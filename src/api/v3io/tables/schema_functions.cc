#include "api/v3io/functions.h"
#include "api/v3io/tables/schema_member.h"
#include "base/json_writer.h"
#include "store/catalog/pins.h"
#include "table/schema/inference.h"
#include "table/schema/schema_file.h"
#include "table/write/naming.h"

namespace sheaf::v3io {
namespace {

Status ReplyWith(Call& call, const Schema& schema) {
  JsonWriter json(call.response.body);
  AppendSchema(json.BeginObject().Key("Schema").BeginRaw(), schema);
  json.EndObject();
  return {};
}

}  // namespace

Status GetSchema(Call& call) {
  SHEAF_TRY(call.members.Only({}));
  SHEAF_TRY(call.session.RequireBlocking());
  std::vector<std::string> attributes;
  std::optional<Schema> schema;
  SHEAF_TRY(store::ReadPinned(call.session, call.target.path, [&]() -> Status {
    SHEAF_ASSIGN(attributes, table::PartitionColumns(call.session, call.target.path));
    SHEAF_ASSIGN(schema, table::GetSchema(call.session, call.target.path));
    return {};
  }));
  JsonWriter json(call.response.body);
  json.BeginObject().Key("Schema");
  if (schema) {
    AppendSchema(json.BeginRaw(), *schema);
  } else {
    json.Null();
  }
  json.ArrayMember("PartitionBy", attributes).EndObject();
  return {};
}

Status SetSchema(Call& call) {
  SHEAF_TRY(call.members.Only({"Schema"}));
  SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_ASSIGN(const Schema schema, SchemaMember(call.members));
  SHEAF_TRY(table::ReplaceSchema(call.session, call.target.path, schema));
  return ReplyWith(call, schema);
}

Status MergeSchema(Call& call) {
  SHEAF_TRY(call.members.Only({"Schema"}));
  SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_ASSIGN(const Schema incoming, SchemaMember(call.members));
  SHEAF_ASSIGN(const Schema merged, table::MergeSchema(call.session, call.target.path, incoming));
  return ReplyWith(call, merged);
}

Status InferSchema(Call& call) {
  SHEAF_TRY(call.members.Only({"Key", "Save", "FindKeys"}));
  SHEAF_TRY(call.session.RequireBlocking());
  SHEAF_ASSIGN(const std::string_view key, call.members.Text("Key"));
  SHEAF_ASSIGN(const bool save, call.members.Flag("Save", true));
  SHEAF_ASSIGN(const bool finds_keys, call.members.Flag("FindKeys", true));
  if (!finds_keys && (save || !key.empty())) {
    return Invalid("a schema without keys cannot be saved; send Save as false, and no Key");
  }
  if (save) SHEAF_TRY(serve::RequireRole(call.key, serve::Role::kReadWrite));
  const PathView table = call.target.path;
  return store::ReadPinned(call.session, table, [&]() -> Status {
    SHEAF_ASSIGN(const Schema schema, finds_keys ? table::InferSchema(call.session, table, key)
                                                 : table::InferColumns(call.session, table));
    if (save) SHEAF_TRY(table::ReplaceSchema(call.session, table, schema));
    return ReplyWith(call, schema);
  });
}

}  // namespace sheaf::v3io
