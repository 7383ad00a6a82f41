#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "model/item.h"
#include "store/keys/keys.h"
#include "store/streams/record.h"

// A shard's records as rows. A *chunk* holds consecutive records that arrived together, so that the
// engine's cost for each row is shared among them. Its key has the number of its last record, and
// it never changes. The chunks of a shard hold exactly the records that the shard's header counts.
namespace sheaf::store {

// Where one shard's chunks lie.
class ShardLog {
 public:
  // `header` is a shard's, and lies under `key`.
  ShardLog(const ItemKey& key, const ItemHeader& header);

  const ShardState& state() const { return state_; }
  std::string KeyOf(std::uint64_t last, std::size_t part) const;
  // The chunks whose last records are from `first` up to, and not including, `end`.
  engine::KeyRange RowsOf(std::uint64_t first, std::uint64_t end) const {
    return {KeyOf(first, 0), KeyOf(end, 0)};
  }

 private:
  std::string prefix_;
  ShardState state_;
};

// Writes the records that arrive in one shard together. Only the holder of its group may.
class ChunkWriter {
 public:
  // The first record gets the number `first`. It refers to `log` and `buffer`.
  ChunkWriter(engine::Transaction& transaction, const ShardLog& log, std::uint64_t first,
              Nanos arrival, std::string& buffer)
      : transaction_(transaction), log_(log), next_(first), arrival_(arrival), chunk_(buffer) {}

  // Returns the record's number.
  std::uint64_t Add(const RecordContent& record);
  // Call it after the last record.
  void Flush();

 private:
  engine::Transaction& transaction_;
  const ShardLog& log_;
  std::uint64_t next_;
  const Nanos arrival_;
  std::string& chunk_;
  std::uint16_t count_ = 0;
};

struct Chunk {
  // `last` is from its key. kStorage if it is damaged, as for the next.
  static Result<Chunk> Parse(std::string_view bytes, std::uint64_t last);
  // Replaces `out` with its records, which refer to its bytes.
  Status Decode(std::vector<StreamRecord>& out) const;

  std::uint64_t first = 0;
  std::uint64_t last = 0;
  Nanos arrival = 0;
  std::string_view records;
};

// Reads the chunks that hold the records from `first` to `last`, all of which the shard keeps.
class ChunkReader {
 public:
  // It refers to `log`.
  ChunkReader(engine::Reader& reader, const ShardLog& log, std::uint64_t first, std::uint64_t last);

  bool has_more() const { return next_ <= last_; }
  // It lasts until the next call. kStorage if it is missing or damaged.
  Result<Chunk> Next();

 private:
  Result<std::string_view> JoinParts(std::uint64_t last);
  Failure Missing() const;

  const ShardLog& log_;
  const std::unique_ptr<engine::Cursor> cursor_;
  std::uint64_t next_;
  const std::uint64_t last_;
  bool has_begun_ = false;
  std::string joined_;
};

// The first record that arrived at or after some time.
struct FirstArrival {
  std::uint64_t sequence = 0;  // The last plus 1 if there is none.
  Nanos not_before = 0;        // No record from that one on arrived earlier, or ever will.
};
Result<FirstArrival> FindArrival(engine::Reader& reader, const ShardLog& log, Nanos time);

// Reads every record that the shard keeps. kStorage if any is missing or damaged.
Status CheckRecords(engine::Reader& reader, const ShardLog& log);

}  // namespace sheaf::store
