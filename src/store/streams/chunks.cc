#include "store/streams/chunks.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/text.h"

namespace sheaf::store {
namespace {

// A reader takes a whole chunk to get one record, so only a lone record makes a larger one.
constexpr std::size_t kChunkBytes = 30 * limits::kKiB;
// This is part of the format: it says how far past a record's number its chunk's key can lie.
constexpr std::uint16_t kChunkRecords = 256;
constexpr std::size_t kChunkKeyTailBytes = 9;
constexpr std::size_t kCacheLineBytes = 64;

enum RecordFlag : std::uint8_t { kHasClientInfo = 1, kHasPartitionKey = 2 };

Failure DamagedChunk(std::uint64_t last) {
  return Fail(Code::kStorage, "the records of a shard up to number {} are damaged", last);
}

}  // namespace

ShardLog::ShardLog(const ItemKey& key, const ItemHeader& header) : state_(*header.shard) {
  SetSlicedGroup(prefix_, Space::kRecords, key.table(), LabelOf(key.bytes()));
  AppendBig64(prefix_, header.ctime);
}

std::string ShardLog::KeyOf(std::uint64_t last, std::size_t part) const {
  std::string key = prefix_;
  AppendBig64(key, last);
  key.push_back(static_cast<char>(part));
  return key;
}

std::uint64_t ChunkWriter::Add(const RecordContent& record) {
  if (count_ == kChunkRecords || chunk_.size() + record.size() > kChunkBytes) Flush();
  if (count_++ == 0) {
    chunk_.clear();
    AppendLittle(chunk_, count_);
    AppendLittle(chunk_, arrival_);
  }
  chunk_.push_back(static_cast<char>((record.client_info ? kHasClientInfo : 0) |
                                     (record.partition_key ? kHasPartitionKey : 0)));
  AppendSized(chunk_, record.data);
  if (record.client_info) AppendSized(chunk_, *record.client_info);
  if (record.partition_key) AppendSized(chunk_, *record.partition_key);
  return next_++;
}

void ChunkWriter::Flush() {
  if (count_ == 0) return;
  StoreLittle(chunk_.data(), std::exchange(count_, 0));
  // A full row says that another follows, so the last part may be empty.
  for (std::size_t part = 0; part * engine::kValueBytes <= chunk_.size(); ++part) {
    transaction_.Append(
        log_.KeyOf(next_ - 1, part),
        std::string_view(chunk_).substr(part * engine::kValueBytes, engine::kValueBytes));
  }
}

Result<Chunk> Chunk::Parse(std::string_view bytes, std::uint64_t last) {
  ByteReader reader(bytes);
  const auto count = reader.Little<std::uint16_t>();
  const auto arrival = reader.Little<Nanos>();
  if (!reader.ok() || count == 0 || count > kChunkRecords || count > last || arrival < 0) {
    return DamagedChunk(last);
  }
  return Chunk{last - count + 1, last, arrival, reader.rest()};
}

Status Chunk::Decode(std::vector<StreamRecord>& out) const {
  // Each record's place follows from the one before, so their cache misses would not overlap.
  for (std::size_t at = 0; at < std::min(records.size(), kChunkBytes); at += kCacheLineBytes) {
    __builtin_prefetch(&records[at]);
  }
  out.assign(last - first + 1, {});
  ByteReader reader(records);
  std::uint64_t sequence = first;
  for (StreamRecord& record : out) {
    const std::uint8_t flags = reader.Byte();
    record.data = reader.Sized();
    if (flags & kHasClientInfo) record.client_info = reader.Sized();
    if (flags & kHasPartitionKey) record.partition_key = reader.Sized();
    if (flags > (kHasClientInfo | kHasPartitionKey) ||
        (record.partition_key && !IsUtf8(*record.partition_key))) {
      return DamagedChunk(last);
    }
    record.sequence = sequence++;
    record.arrival = arrival;
  }
  return reader.finished() ? Status() : DamagedChunk(last);
}

ChunkReader::ChunkReader(engine::Reader& reader, const ShardLog& log, std::uint64_t first,
                         std::uint64_t last)
    : log_(log),
      cursor_(reader.Scan(log.RowsOf(first, std::min(last + kChunkRecords, log.state().last + 1)),
                          engine::Direction::kForward)),
      next_(first),
      last_(last) {}

Failure ChunkReader::Missing() const {
  if (Status read = cursor_->status(); !read) return Fail(std::move(read.error()));
  return Fail(Code::kStorage, "record {} of a shard is missing", next_);
}

Result<Chunk> ChunkReader::Next() {
  const bool continues = std::exchange(has_begun_, true);
  if (continues) cursor_->Next();
  if (!cursor_->valid()) return Missing();
  // The range's bounds share all that comes before a key's number, which is longer than this.
  const std::string_view key = cursor_->key();
  const std::uint64_t last = LoadBig64(&key[key.size() - kChunkKeyTailBytes]);
  if (key != log_.KeyOf(last, 0)) return Missing();
  SHEAF_ASSIGN(const std::string_view bytes, JoinParts(last));
  SHEAF_ASSIGN(const Chunk chunk, Chunk::Parse(bytes, last));
  if (chunk.first > next_) return Missing();
  if (chunk.first < (continues ? next_ : log_.state().first) ||
      chunk.arrival < log_.state().oldest || chunk.arrival > log_.state().newest) {
    return DamagedChunk(last);
  }
  next_ = last + 1;
  return chunk;
}

Result<std::string_view> ChunkReader::JoinParts(std::uint64_t last) {
  if (cursor_->value().size() < engine::kValueBytes) return cursor_->value();
  joined_ = cursor_->value();
  for (std::size_t part = 1; cursor_->value().size() == engine::kValueBytes; ++part) {
    cursor_->Next();
    if (!cursor_->valid() || cursor_->key() != log_.KeyOf(last, part)) return Missing();
    joined_.append(cursor_->value());
  }
  return joined_;
}

Result<FirstArrival> FindArrival(engine::Reader& reader, const ShardLog& log, Nanos time) {
  const ShardState& state = log.state();
  if (time <= state.oldest) return FirstArrival{state.first, state.oldest};
  FirstArrival found{state.last + 1, state.newest};
  if (time > state.newest) return found;
  // All below `low` arrived before the time.
  for (std::uint64_t low = state.first; low < found.sequence;) {
    const std::uint64_t middle = low + (found.sequence - low) / 2;
    ChunkReader chunks(reader, log, middle, middle);
    SHEAF_ASSIGN(const Chunk chunk, chunks.Next());
    if (chunk.arrival >= time) {
      found = {chunk.first, chunk.arrival};
    } else {
      low = chunk.last + 1;
    }
  }
  return found;
}

Status CheckRecords(engine::Reader& reader, const ShardLog& log) {
  std::vector<StreamRecord> records;
  Nanos arrival = 0;
  for (ChunkReader chunks(reader, log, log.state().first, log.state().last); chunks.has_more();) {
    SHEAF_ASSIGN(const Chunk chunk, chunks.Next());
    if (std::exchange(arrival, chunk.arrival) > chunk.arrival) return DamagedChunk(chunk.last);
    SHEAF_TRY(chunk.Decode(records));
  }
  return {};
}

}  // namespace sheaf::store
