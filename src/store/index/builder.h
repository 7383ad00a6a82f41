#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/path.h"
#include "store/index/tasks.h"
#include "store/scan/partition_list.h"

namespace sheaf::store {

// Carries out a build. Commits keep the index already, so it is whole once each older item has had
// its entry put while its row group was held. Putting one again does no harm.
class IndexBuilder {
 public:
  // `path` is where the task's table was last seen, or empty.
  explicit IndexBuilder(IndexTask task, Path path = {})
      : task_(std::move(task)), path_(std::move(path)) {}

  // Indexes up to `rows` more, for at most a few seconds, and saves its place or else ends the
  // build. Returns whether the task is gone.
  Result<bool> Step(Session& session, std::uint64_t rows = UINT64_MAX);

 private:
  static constexpr std::uint64_t kFewestChunkRows = 1024;

  // Returns false if the table or the index is gone.
  Result<bool> FindPartitions(Session& session);
  Status IndexMore(Session& session, const Partition& partition, std::uint64_t rows);
  Status End(Session& session, std::string_view cause) const;

  IndexTask task_;
  Path path_;
  // In order of id. Those that are added later are kept by their own commits. Empty until found.
  std::vector<Partition> partitions_;
  std::uint64_t chunk_rows_ = kFewestChunkRows;
};

// Replaces the stored task, unless that is gone, or removes it once it `is_done`. Returns whether
// it is gone.
Result<bool> SaveIndexTask(Session& session, const IndexTask& task, bool is_done);

}  // namespace sheaf::store
