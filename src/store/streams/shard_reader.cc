#include "store/streams/shard_reader.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"
#include "store/catalog/resolve.h"
#include "store/items/records.h"
#include "store/state.h"
#include "store/streams/chunks.h"
#include "store/streams/streams.h"

namespace sheaf::store {
namespace {

// About half a millisecond of an event loop's time.
constexpr std::size_t kNonBlockingRecordBytes = 512 * limits::kKiB;
// Showing a record costs about as much as this many of its bytes.
constexpr std::size_t kRecordOverheadBytes = 128;

// A shard, and a view of the store that holds just the records which its header counts.
struct ShardSnapshot {
  // The record's number, and a checksum of that and of the shard's first key, which no other shard
  // ever has. It is no secret: whoever may read the shard may seek anywhere in it.
  std::string LocationOf(std::uint64_t sequence) const {
    std::string bytes;
    AppendBig64(bytes, sequence);
    AppendLittle(bytes, Hash(log.KeyOf(sequence, 0)));
    std::string text;
    AppendBase64(text, bytes);
    return text;
  }

  Result<std::uint64_t> SequenceAt(std::string_view location) const {
    const std::uint64_t sequence = ByteReader(DecodeBase64(location).value_or("")).Big64();
    if (LocationOf(sequence) != location || sequence > log.state().last + 1) {
      return Fail(Code::kIllegalLocation, "{} is no location in this shard; seek again",
                  Quote(location));
    }
    if (sequence < log.state().first) {
      return Fail(Code::kIllegalLocation,
                  "record {} is past the retention period, and the shard now starts at {}; seek "
                  "again",
                  sequence, log.state().first);
    }
    return sequence;
  }

  std::unique_ptr<engine::Reader> reader;
  ShardLog log;
};

Result<ShardSnapshot> OpenShard(Session& session, const ShardRef& ref) {
  Table table{ref.stream};
  std::unique_ptr<engine::Reader> reader;
  {
    SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
    SHEAF_TRY(Resolve(session, table));
    SHEAF_ASSIGN(const StreamDef stream, StreamOf(table));
    if (ref.shard < 0 || ref.shard >= stream.shards) {
      return Fail(Code::kNoSuchShard, "{} has the shards 0 to {}, and no shard {}",
                  Quote(ref.stream.text()), stream.shards - 1, ref.shard);
    }
    SHEAF_ASSIGN(reader, session.engine().Snapshot());
  }
  const ItemKey key = table.codec().KeyOf(std::to_string(ref.shard));
  std::string& row = session.state().chunk;
  SHEAF_ASSIGN(const bool found, reader->Get(key.bytes(), row));
  if (!found) {
    return Fail(Code::kNotFound, "shard {} of {} has had no record yet; ask again later", ref.shard,
                Quote(ref.stream.text()));
  }
  ItemHeader header;
  SHEAF_TRY(DecodeRowHeader(row, header));
  if (!header.shard) {
    return Fail(Code::kStorage, "the shard {} of {} is damaged; delete it", ref.shard,
                Quote(ref.stream.text()));
  }
  return ShardSnapshot{std::move(reader), ShardLog(key, header)};
}

Result<std::uint64_t> FindTarget(Session& session, const ShardSnapshot& shard,
                                 const SeekTarget& target) {
  const ShardState& state = shard.log.state();
  switch (target.type) {
    case SeekTarget::Type::kEarliest: return state.first;
    case SeekTarget::Type::kLatest: return state.last + 1;
    case SeekTarget::Type::kSequence:
      if (target.sequence <= state.last + 1) return std::max(target.sequence, state.first);
      return Invalid("the shard's last record is {}, so there is no record {}; give at most {}",
                     state.last, target.sequence, state.last + 1);
    case SeekTarget::Type::kTime: break;
  }
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const FirstArrival found, FindArrival(*shard.reader, shard.log, target.time));
  return found.sequence;
}

}  // namespace

Result<std::string> SeekShard(Session& session, const ShardRef& ref, const SeekTarget& target) {
  SHEAF_ASSIGN(const ShardSnapshot shard, OpenShard(session, ref));
  SHEAF_ASSIGN(const std::uint64_t sequence, FindTarget(session, shard, target));
  return shard.LocationOf(sequence);
}

Result<RecordPage> ReadRecords(Session& session, const ShardRef& ref, std::string_view location,
                               std::uint64_t limit,
                               absl::FunctionRef<Result<bool>(const StreamRecord&)> take) {
  SHEAF_ASSIGN(const ShardSnapshot shard, OpenShard(session, ref));
  SHEAF_ASSIGN(const std::uint64_t first, shard.SequenceAt(location));
  const ShardState& state = shard.log.state();
  std::uint64_t end = first + std::min(limit, state.last + 1 - first);
  if (end == first) return RecordPage{std::string(location)};

  RecordPage page;
  ChunkReader chunks(*shard.reader, shard.log, first, end - 1);
  std::vector<StreamRecord> records;
  std::size_t bytes = 0;
  for (std::uint64_t next = first; next < end;) {
    SHEAF_TRY(session.CheckCancellation());
    SHEAF_ASSIGN(const Chunk chunk, chunks.Next());
    SHEAF_TRY(chunk.Decode(records));
    bytes += chunk.records.size() + records.size() * kRecordOverheadBytes;
    if (bytes > kNonBlockingRecordBytes) SHEAF_TRY(session.RequireBlocking());
    for (; next <= chunk.last && next < end; ++next) {
      SHEAF_ASSIGN(const bool is_taken, take(records[next - chunk.first]));
      if (!is_taken) {
        end = next;
        break;
      }
      page.records_behind = state.last - next;
      page.time_behind = state.newest - chunk.arrival;
    }
  }
  records_read.Add(end - first);
  page.next_location = shard.LocationOf(end);
  return page;
}

}  // namespace sheaf::store
