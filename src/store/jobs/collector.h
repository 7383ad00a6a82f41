#pragma once

#include <atomic>
#include <limits>
#include <string>
#include <vector>

#include "store/jobs/garbage.h"
#include "store/jobs/reclaimer.h"
#include "store/store.h"

namespace sheaf::store {

// Frees dropped tables, unlinked bodies, abandoned uploads, and expired items and idempotency
// records. Every step can be repeated, and what calls for it is removed last, so the work resumes
// after a crash or a `stop`. Each process of a store may run one.
class Collector {
 public:
  Collector(Session& session, const std::atomic<bool>& stop)
      : session_(session), engine_(session.store().engine()), stop_(stop), reclaimer_(engine_) {}

  // Frees all that has been garbage for long enough.
  Status CollectGarbage();

  struct Sweep {
    std::chrono::nanoseconds deleting{0};  // The part of its time that was not a search.
    Nanos next_expiry = std::numeric_limits<Nanos>::max();
  };
  // Deletes the expired items of every table that may hold some.
  Result<Sweep> SweepExpired();

 private:
  Status FreeAbandonedUploads();
  Status FreeIdempotencyRecords();
  Status FreeBody(const Garbage& body);
  Status FreeDirectory(const Garbage& directory);
  Status DropSubdirectories(std::uint64_t directory);
  Status ReleaseFiles(std::uint64_t directory);
  Status Free(const engine::KeyRange& range, std::uint64_t bytes);
  Status SweepTable(std::uint64_t table, Sweep& sweep);
  Status Purge(std::vector<std::string>& keys, Sweep& sweep);

  Session& session_;
  engine::Engine& engine_;
  const std::atomic<bool>& stop_;
  Reclaimer reclaimer_;
  // The queue holds nothing older, so reading it need not pass over what was deleted from it.
  Nanos queue_start_ = 0;
  // The idempotency records that were last found to be gone.
  engine::KeyRange freed_records_;
};

}  // namespace sheaf::store
