#include "api/v3io/functions.h"
#include "api/v3io/streams/addresses.h"
#include "base/json_writer.h"
#include "store/streams/streams.h"

namespace sheaf::v3io {

Status CreateStream(Call& call) {
  SHEAF_ASSIGN(const PathView stream, AddressStream(call));
  SHEAF_ASSIGN(const auto shards, call.members.Int("ShardCount", 1, limits::kShards));
  // Go's client sends 0 for a period that is not set.
  SHEAF_ASSIGN(const auto hours,
               call.members.Int("RetentionPeriodHours", 0, limits::kRetentionHours));
  store::StreamDef definition;
  if (shards) definition.shards = *shards;
  if (hours > 0) definition.retention_hours = *hours;
  SHEAF_TRY(store::CreateStream(call.session, stream, definition));
  // V3IO's manual says 200, which storey and MLRun take for a failure.
  call.response.status = 204;
  return {};
}

Status UpdateStream(Call& call) {
  SHEAF_ASSIGN(const PathView stream, AddressStream(call));
  SHEAF_ASSIGN(const auto shards, call.members.Int("ShardCount", 1, limits::kShards));
  if (!shards) return Invalid("the member ShardCount is required");
  if (call.members.json().Find("RetentionPeriodHours")) {
    return Invalid("a stream's retention period cannot change; leave out RetentionPeriodHours");
  }
  return store::GrowStream(call.session, stream, *shards);
}

Status DescribeStream(Call& call) {
  SHEAF_ASSIGN(const PathView stream, AddressStream(call));
  SHEAF_ASSIGN(const store::StreamDef definition, store::GetStream(call.session, stream));
  JsonWriter json(call.response.body);
  json.BeginObject().Member("ShardCount", definition.shards);
  json.Member("RetentionPeriodHours", definition.retention_hours).EndObject();
  return {};
}

}  // namespace sheaf::v3io
