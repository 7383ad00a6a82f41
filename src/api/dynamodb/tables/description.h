#pragma once

#include <string>
#include <string_view>

#include "api/dynamodb/call.h"
#include "api/dynamodb/tables/keys.h"
#include "base/json_writer.h"

namespace sheaf::dynamodb {

// The JSON of a TableDescription. It needs a session that may wait.
Result<std::string> DescriptionOf(Call& call, PathView path, std::string_view status = "ACTIVE");
// Replies with it, after a change of the table that has been committed.
Status ReplyWithChangedTable(Call& call, PathView path);

std::string TableIdOf(std::uint64_t id);

// These write members, which the descriptions of streams and backups have too.
void WriteProjection(JsonWriter& json, const store::IndexDef& index);
void WriteKeySchema(JsonWriter& json, const KeySchema& schema);
void WriteTime(JsonWriter& json, std::string_view name, Nanos time);

// For the stream that began at this time.
std::string StreamLabelOf(Nanos began);
std::string StreamArn(const Call& call, std::string_view table, Nanos began);

}  // namespace sheaf::dynamodb
