#pragma once

#include "api/v3io/call.h"
#include "store/streams/shard_reader.h"

// What a stream's function names, by its URL and by the members StreamName and ShardId. Both extend
// the call's target, and their results refer to it.
namespace sheaf::v3io {

Result<PathView> AddressStream(Call& call);
Result<store::ShardRef> AddressShard(Call& call);

}  // namespace sheaf::v3io
