#include "store/streams/shards.h"

#include "base/limits.h"
#include "base/text.h"
#include "store/jobs/garbage.h"
#include "store/streams/chunks.h"

namespace sheaf::store {

std::optional<std::uint32_t> ShardNamed(std::string_view name) {
  const std::int64_t number = ParseInt(name).value_or(-1);
  if (number < 0 || number >= limits::kShards || std::to_string(number) != name) {
    return std::nullopt;
  }
  return number;
}

Status CheckShardWrite(const Table& table, std::string_view name, const ItemHeader& after,
                       bool is_move) {
  if (!after.shard) {
    if (!table.definition.stream || !ShardNamed(name)) return {};
    return Invalid(
        "{} is a shard's name in the stream {}, and only its first record makes a shard; choose "
        "another name",
        Quote(name), Quote(table.path.text()));
  }
  if (is_move) return Invalid("a shard cannot be renamed; rename its whole stream");
  if (after.body.inode != 0) {
    return Invalid("{} is a shard of the stream {}, and has no body; add to it with PutRecords",
                   Quote(name), Quote(table.path.text()));
  }
  if (after.expires != 0) {
    return Invalid("{} is a shard of the stream {}, and never expires; leave out the time to live",
                   Quote(name), Quote(table.path.text()));
  }
  return {};
}

void ReleaseRecords(engine::Transaction& transaction, const ItemKey& key, const ItemHeader& shard,
                    std::uint64_t end, Nanos stamp) {
  if (shard.shard->first == end) return;
  PutGarbage(transaction, {.kind = Garbage::Kind::kRecords,
                           .id = key.table(),
                           .since = stamp,
                           .rows = ShardLog(key, shard).RowsOf(shard.shard->first, end)});
}

}  // namespace sheaf::store
