#pragma once

#include <condition_variable>
#include <mutex>
#include <span>

#include "engine/mongo/batcher.h"
#include "engine/mongo/lanes.h"
#include "engine/mongo/reads.h"

// Proving that a read is current takes a majority write on each shard concerned. So the reads that
// arrive while one is under way share the next. Both classes are safe to use from any thread.
namespace sheaf::engine::mongo {

// Reads that are linearizable, row by row.
class PointReads {
 public:
  explicit PointReads(Lanes& lanes) : lanes_(lanes) {}

  // As Fetch: only the first of `keys` is sure to be read.
  Status Read(std::span<const std::string> keys, KnownRows& rows);

 private:
  struct Lookup {
    std::span<const std::string> keys;
    KnownRows& rows;
  };

  // A lookup gets no rows if the read fails, or if they did not fit in the reply.
  void ReadTogether(std::span<Lookup* const> lookups);

  Lanes& lanes_;
  Batcher<Lookup> batcher_;
};

// Finds a cluster time that is past every write acknowledged so far, through any mongos.
class TimeProbe {
 public:
  // `read_latest` makes a linearizable find.
  explicit TimeProbe(Finder read_latest) : read_latest_(std::move(read_latest)) {}

  Result<bson_value_t> Take();

 private:
  Result<bson_value_t> Probe();

  const Finder read_latest_;
  std::mutex mutex_;
  std::condition_variable finished_;
  bool is_probing_ = false;
  std::uint64_t probes_finished_ = 0;
  Result<bson_value_t> last_;
};

}  // namespace sheaf::engine::mongo
