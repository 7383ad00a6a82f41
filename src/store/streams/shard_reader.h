#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/path.h"
#include "store/store.h"
#include "store/streams/record.h"

// Reading a shard. A *location* is text that names a place in one shard, so the store keeps nothing
// for a reader. Both functions fail with kNoSuchShard for a number that the stream lacks, and with
// kNotFound for a shard that has had no record yet.
namespace sheaf::store {

struct ShardRef {
  PathView stream;
  std::int64_t shard = 0;
};

struct SeekTarget {
  enum class Type : std::uint8_t { kEarliest, kLatest, kTime, kSequence };

  Type type = Type::kEarliest;
  Nanos time = 0;              // The first record that arrived then or later.
  std::uint64_t sequence = 0;  // Up to the last plus 1. One that was trimmed means the oldest.
};

Result<std::string> SeekShard(Session& session, const ShardRef& shard, const SeekTarget& target);

struct RecordPage {
  std::string next_location;
  // From the last record taken to the shard's newest; 0 if none was taken.
  std::uint64_t records_behind = 0;
  Nanos time_behind = 0;
};

// Offers up to `limit` records from one snapshot, until `take` refuses one. A record lasts for the
// call. kIllegalLocation if the location is not this shard's, or its record was trimmed.
Result<RecordPage> ReadRecords(Session& session, const ShardRef& shard, std::string_view location,
                               std::uint64_t limit,
                               absl::FunctionRef<Result<bool>(const StreamRecord&)> take);

}  // namespace sheaf::store
