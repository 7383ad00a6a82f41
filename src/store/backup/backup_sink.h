#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "store/backup/backup_catalog.h"

namespace sheaf::store {

// A file whose body lies in extents.
struct BackedUpFile {
  const BackedUpDirectory* directory = nullptr;
  std::string key;  // Its item's.
  std::uint64_t size = 0;
  std::uint64_t covered = 0;  // By the extents so far.
};

// Takes the wanted rows of a backup once BackupAudit has checked them. What they name lasts as long
// as the audit. A later row may yet show that the backup is damaged.
class BackupSink {
 public:
  virtual ~BackupSink() = default;

  // Returns the table that is wanted.
  virtual Result<Path> OnHeader(const BackupHeader& header) = 0;

  // `row` may hold only the start of a long record, and is then as long as a row can be. Its other
  // parts come one after another, before the next row group.
  virtual Status OnItem(const BackedUpDirectory& directory, std::string_view key,
                        std::string_view row) = 0;
  virtual Status OnPart(const BackedUpDirectory& directory, std::string_view item_key,
                        std::string_view part, bool is_last) = 0;

  virtual Status OnBytes(const BackedUpFile& file, std::uint64_t offset,
                         std::string_view bytes) = 0;
  // A backup that is not compressed has its blocks before the extents that say whose they are.
  // Those are *early*, and are numbered from 0 as they come.
  virtual Status OnEarlyBlock(std::string_view bytes) = 0;
  virtual void OnEarlyBlocksOf(const BackedUpFile& file, std::uint64_t offset, std::uint64_t first,
                               std::uint64_t count) = 0;

  virtual Status OnStreamRow(const BackedUpDirectory& directory, std::string_view key,
                             std::string_view row) = 0;
};

}  // namespace sheaf::store
