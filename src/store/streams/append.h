#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/path.h"
#include "store/store.h"
#include "store/streams/record.h"

namespace sheaf::store {

struct NewRecord : RecordContent {
  // Without it the partition key decides, and without that the shards take turns.
  std::optional<std::int64_t> shard;
};

// Where a record went.
struct RecordPlace {
  std::int64_t shard = 0;
  std::uint64_t sequence = 0;  // 0 if the stream has no such shard, and the record was left out.
};

// kInvalidArgument if it is past a limit.
Status CheckRecordSize(const RecordContent& record);

// Appends the records in one transaction, those of each shard in order, and returns the place of
// each. Every record must have passed CheckRecordSize.
Result<std::vector<RecordPlace>> AppendRecords(Session& session, PathView stream,
                                               std::span<const NewRecord> records);

// The jump consistent hash of the key's XXH64. With more shards, a key stays or takes a new one.
std::uint32_t ShardOfKey(std::string_view partition_key, std::uint32_t shards);

}  // namespace sheaf::store
