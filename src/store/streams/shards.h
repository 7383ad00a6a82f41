#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "model/item.h"
#include "store/catalog/table.h"

// A shard as an item. Its header counts its records, so its row group's lock orders all appends,
// and its ctime tells it from an earlier shard of the same name.
namespace sheaf::store {

// Nullopt unless the name is the number of a shard that a stream may have, now or once it grows.
std::optional<std::uint32_t> ShardNamed(std::string_view name);

// Refuses what would make a file of a shard, move it or let it expire, and any other item under a
// shard's name. `after` is what the item of that name in `table` is to become.
Status CheckShardWrite(const Table& table, std::string_view name, const ItemHeader& after,
                       bool is_move);

// Queues the shard's records below the number `end` for the collector. `shard` is the header under
// `key`, from before they went, and `stamp` is the transaction's.
void ReleaseRecords(engine::Transaction& transaction, const ItemKey& key, const ItemHeader& shard,
                    std::uint64_t end, Nanos stamp);

}  // namespace sheaf::store
