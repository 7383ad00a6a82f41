#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "store/backup/backup_sink.h"
#include "store/files/bodies.h"

namespace sheaf::store {

// Matches a backup's extents and blocks with its wanted files. kStorage says that they disagree.
class BackupBodies {
 public:
  // `sink` may be null.
  explicit BackupBodies(BackupSink* sink) : sink_(sink) {}

  Status AddFile(const BackedUpDirectory& directory, std::string_view key, const Body& body);
  // These two return whether the row may be a wanted file's.
  Result<bool> AddExtent(std::string_view key, std::string_view row);
  Result<bool> AddBlock(std::string_view key, std::string_view row, bool is_early);
  // Checks that no file lacks any bytes.
  Status Finish() const;

  std::size_t memory_bytes() const { return memory_bytes_; }

 private:
  // An upload's id, and a block's number in it.
  using BlockNumber = std::pair<std::uint64_t, std::uint64_t>;
  // The blocks that one extent names.
  struct Claim {
    const BackedUpFile* file = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t count = 0;
    std::uint64_t seen = 0;
  };
  // Consecutive early blocks.
  struct EarlyRun {
    std::uint64_t first = 0;  // As the sink numbers them.
    std::uint64_t count = 0;
  };

  Status AddClaim(const BackedUpFile& file, std::uint64_t offset, const Blocks& blocks);

  BackupSink* const sink_;
  std::map<std::uint64_t, BackedUpFile> files_;  // By the body's id.
  bool may_have_blocks_ = false;
  std::map<BlockNumber, Claim> claims_;
  std::map<BlockNumber, EarlyRun> early_runs_;
  std::uint64_t early_blocks_ = 0;
  std::size_t memory_bytes_ = 0;
};

// kStorage, which says that this item of a backup is damaged.
Failure DamagedInBackup(const BackedUpDirectory& directory, std::string_view key,
                        std::string_view problem);

}  // namespace sheaf::store
