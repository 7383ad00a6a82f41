#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "store/backup/backup_audit.h"
#include "store/copy/table_builder.h"
#include "store/files/files.h"

namespace sheaf::store {

// Restores one table of a backup into a store that is in use. It fills a hidden table, which gets
// fresh ids and appears only once the whole backup has been checked. Without that, all that it has
// written is freed soon after it or its process has ended.
class TableRestore final : private BackupSink {
 public:
  enum class Progress : std::uint8_t { kNeedsBytes, kHasWork, kDone };

  // `from` is the table's path in the backup, and `to` its new one. If one is empty it is the
  // other, except that `from` is then the table of a table's backup.
  TableRestore(Store& store, Path from, Path to)
      : from_(std::move(from)), to_(std::move(to)), spool_(store) {}

  // Works for a moment, and takes what it has used off `input`. With `is_all`, no more will come.
  // A taken name is kNotEmpty. After a failure it cannot go on.
  Result<Progress> Step(Session& session, std::string_view& input, bool is_all);

  std::size_t memory_bytes() const;
  const BackupAudit& audit() const { return audit_; }
  PathView target() const { return to_; }

 private:
  // Early blocks that have yet to be copied from the spool into their file.
  struct Replay {
    const BackedUpFile* file = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t first = 0;
    std::uint64_t count = 0;
  };

  Result<Path> OnHeader(const BackupHeader& header) override;
  Status OnItem(const BackedUpDirectory& directory, std::string_view key,
                std::string_view row) override;
  Status OnPart(const BackedUpDirectory& directory, std::string_view item_key,
                std::string_view part, bool is_last) override;
  Status OnBytes(const BackedUpFile& file, std::uint64_t offset, std::string_view bytes) override;
  Status OnEarlyBlock(std::string_view bytes) override;
  void OnEarlyBlocksOf(const BackedUpFile& file, std::uint64_t offset, std::uint64_t first,
                       std::uint64_t count) override;
  Status OnStreamRow(const BackedUpDirectory& directory, std::string_view key,
                     std::string_view row) override;

  Result<Progress> Advance(std::string_view& input, bool is_all);
  Status CheckTarget();
  Result<const TableBuilder::Place*> PlaceOf(const BackedUpDirectory& directory);
  Result<const TableBuilder::Place*> Open(const BackedUpDirectory& directory);
  Status AddRecord(const BackedUpDirectory& directory, std::string_view key, std::string record);
  Status PassOnBytes();
  Status FlushIfFull();
  Status Unspool(std::uint64_t first, std::uint64_t count, std::string& out);
  Status CheckSchema(const BackedUpDirectory& directory, const TableBuilder::Place& place);
  Status Publish();
  // Keeps a failure of the store from being taken for damage to the backup.
  Status OfStore(Status status);

  Session* session_ = nullptr;  // That of the present step.
  Path from_;
  Path to_;
  bool has_checked_target_ = false;
  Nanos latest_time_ = 0;  // No item may have been written later.
  BackupAudit audit_{this};
  std::optional<Error> store_failure_;

  std::unique_ptr<OwnedHiddenTable> hidden_;
  std::optional<TableBuilder> builder_;
  std::map<const BackedUpDirectory*, const TableBuilder::Place*> places_;
  std::size_t place_bytes_ = 0;

  // Holds what comes before it can be used, and is never committed.
  Upload spool_;
  std::map<std::string, std::uint64_t, std::less<>> spooled_starts_;  // Of long records, by key.
  std::string long_record_;
  BackedUpItemCheck long_items_;
  std::optional<std::uint64_t> first_early_block_;
  Replay replay_;

  // Consecutive bytes of one file, which are cheaper to write together.
  const BackedUpFile* run_file_ = nullptr;
  std::uint64_t run_offset_ = 0;
  std::string run_;

  // Set once the backup has ended: how many of its directories have been finished.
  std::optional<std::size_t> finished_;
};

}  // namespace sheaf::store
