#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "store/backup/backup_bodies.h"
#include "store/backup/backup_items.h"
#include "store/backup/backup_shards.h"
#include "store/catalog/access_keys.h"

namespace sheaf::store {

// A directory of a backup that has a definition or items, with its partitions.
struct BackedUpTable {
  std::string path;
  std::string_view kind;  // "declared", "named", "stream" or "files".
  std::uint64_t rows = 0;
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;  // Of its records and bodies.
};

// Reads a backup as its bytes arrive, and trusts none of them. It checks the frames, the order of
// the rows, and the directories, items, bodies and stream records that are wanted. It does not look
// into index entries and feeds, which a table's restore makes anew.
//
// Damage is kInvalidArgument. Its memory follows the numbers of directories and of large files.
class BackupAudit {
 public:
  // Without a sink it wants every table, and also reads the access keys.
  explicit BackupAudit(BackupSink* sink = nullptr) : sink_(sink), bodies_(sink) {}

  // Goes on by one row, or takes bytes off `input` up to the end of a frame. Returns false if it
  // can do nothing without more.
  Result<bool> Advance(std::string_view& input);
  // For when that has returned false, and there is no more.
  Status Finish();

  const BackupHeader& header() const { return decoder_.header(); }
  // The directories that are wanted, each after its parent, from the first item on.
  const std::vector<BackedUpDirectory*>& directories() const { return catalog_->wanted(); }
  std::size_t memory_bytes() const;

  // These two are for after `Finish`, and are in order of name.
  std::vector<BackedUpTable> Tables() const;
  const std::vector<AccessKey>& access_keys() const { return access_keys_; }

 private:
  // A long record whose later parts are still to come.
  struct LongRecord {
    std::size_t next_part = 1;
    std::size_t bytes_left = 0;
  };

  Status AddRow(std::string_view key, std::string_view row);
  Status CheckOrder(std::string_view key);
  // Returns whether the row belongs to a directory that the backup describes.
  Result<bool> AddContent(std::string_view key, std::string_view row);
  Status AddSchemaRow(BackedUpDirectory& directory, std::string_view row);
  Status AddItem(BackedUpDirectory& directory, std::string_view key, std::string_view row);
  Status AddPart(const BackedUpDirectory& directory, std::string_view key, std::string_view row);
  Status RequireWholeRecords();

  BackupSink* const sink_;
  BackupDecoder decoder_;
  std::size_t next_row_ = 0;
  std::string last_key_;
  bool refuses_others_ = false;  // All that the backup may hold is wanted.

  std::optional<BackupCatalog> catalog_;
  std::vector<AccessKey> access_keys_;
  BackedUpItemCheck items_;
  std::map<std::string, LongRecord, std::less<>> long_records_;  // By key, all in one row group.
  BackupBodies bodies_;
  BackupShards shards_;
  std::size_t memory_bytes_ = 0;
};

// Turns kStorage, from a check of a backup's rows, into the error that its user gets.
Status AsDamagedBackup(Status checked);

}  // namespace sheaf::store
