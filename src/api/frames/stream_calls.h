#pragma once

#include <cstdint>
#include <string_view>

#include "api/frames/call.h"
#include "api/frames/table_read.h"
#include "frames.pb.h"

// The backend `stream`, where a row is a record that holds a JSON object.
namespace sheaf::frames {

// Succeeds if the stream exists.
Status CreateStream(store::Session& session, PathView stream, const pb::CreateRequest& request);

// Appends a record for each row of a Frame message, and returns how many. It checks all the rows
// before it appends any, and tells `call` when it has begun.
Result<std::size_t> WriteStream(Call& call, store::Session& session, PathView stream,
                                std::string_view message);

// Sends a shard's records up to where it ends now, each frame once all that it shows is durable.
Status ReadStream(store::Session& session, PathView stream, const pb::ReadRequest& request,
                  Nulls nulls, FrameSink send);

}  // namespace sheaf::frames
