#include "store/backup/backup_shards.h"

#include "base/bytes.h"
#include "store/backup/backup_bodies.h"

namespace sheaf::store {
namespace {

// A chunk's key ends in the number of its last record, and of the part.
constexpr std::size_t kChunkNumbersBytes = 9;
constexpr std::size_t kLargestChunkBytes = 2 * limits::kRecordDataBytes;

}  // namespace

void BackupShards::AddShard(const BackedUpDirectory& stream, std::string_view key,
                            const ItemHeader& header) {
  const ShardLog log(ItemKey::OfRow(key), header);
  std::string prefix = log.KeyOf(0, 0);
  prefix.resize(prefix.size() - kChunkNumbersBytes);
  shards_[prefix] = {&stream, std::string(key), log.state(), log.state().first, log.state().oldest};
}

Result<bool> BackupShards::AddChunkRow(std::string_view key, std::string_view row) {
  const std::size_t prefix_bytes = key.size() - kChunkNumbersBytes;
  const auto found = shards_.find(key.substr(0, prefix_bytes));
  if (found == shards_.end()) return false;
  Shard& shard = found->second;
  const std::uint64_t last = LoadBig64(&key[prefix_bytes]);
  if (last < shard.state.first) return false;
  if (chunk_.empty() ? key.back() != 0 : key != next_part_) return Damaged(shard);
  if (row.size() == engine::kValueBytes) {
    ++next_part_.assign(key).back();
    if (chunk_.append(row).size() > kLargestChunkBytes) return Damaged(shard);
    return true;
  }
  const Result<Chunk> chunk = Chunk::Parse(chunk_.empty() ? row : chunk_.append(row), last);
  if (!chunk || chunk->first != shard.next || last > shard.state.last ||
      chunk->arrival < shard.arrival || chunk->arrival > shard.state.newest ||
      !chunk->Decode(records_)) {
    return Damaged(shard);
  }
  shard.next = last + 1;
  shard.arrival = chunk->arrival;
  chunk_.clear();
  return true;
}

Status BackupShards::Finish() const {
  for (const auto& [prefix, shard] : shards_) {
    if (shard.next != shard.state.last + 1 || (!chunk_.empty() && next_part_.starts_with(prefix))) {
      return Damaged(shard);
    }
  }
  return {};
}

Failure BackupShards::Damaged(const Shard& shard) {
  return DamagedInBackup(
      *shard.stream, shard.key,
      fmt::format("its records from number {} are missing or wrong", shard.next));
}

}  // namespace sheaf::store
