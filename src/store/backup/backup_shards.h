#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "store/backup/backup_catalog.h"
#include "store/streams/chunks.h"

namespace sheaf::store {

// Matches a backup's chunks with its wanted shards. kStorage says that they disagree.
class BackupShards {
 public:
  void AddShard(const BackedUpDirectory& stream, std::string_view key, const ItemHeader& header);
  // Returns whether a shard keeps the row. Any other was waiting to be freed.
  Result<bool> AddChunkRow(std::string_view key, std::string_view row);
  // Checks that no shard lacks any records.
  Status Finish() const;

  std::size_t memory_bytes() const { return shards_.size() * 2 * sizeof(Shard); }

 private:
  struct Shard {
    const BackedUpDirectory* stream = nullptr;
    std::string key;  // Its item's.
    ShardState state;
    std::uint64_t next = 0;  // The first record that has not come.
    Nanos arrival = 0;       // Of the last that has.
  };

  static Failure Damaged(const Shard& shard);

  std::map<std::string, Shard, std::less<>> shards_;  // By what their chunks' keys start with.
  // The parts so far of a long chunk, and the key of the next.
  std::string chunk_;
  std::string next_part_;
  std::vector<StreamRecord> records_;
};

}  // namespace sheaf::store
