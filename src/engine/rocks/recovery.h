#pragma once

#include <rocksdb/db.h>
#include <rocksdb/version.h>
#include <rocksdb/wal_filter.h>

#include <memory>
#include <optional>
#include <string>

#include "engine/rocks/data_folder.h"
#include "engine/rocks/rocks_engine.h"

// Opening a database for writing moves what can be replayed of its logs into table files, and
// deletes the logs. So every reason to refuse a store is looked for first, in a read-only opening.
namespace sheaf::engine::rocks {

// What DB::Open fills in. No one form of it is in every version.
#if ROCKSDB_MAJOR >= 10
using OpenedDb = std::unique_ptr<rocksdb::DB>;
#else
using OpenedDb = rocksdb::DB*;
#endif

// RocksDB does not notice that a whole log, or the manifest's record of a flush, is missing. This
// ends the replay at the first batch that does not follow on from those before it.
class ReplayFilter final : public rocksdb::WalFilter {
 public:
  // The table files hold all writes up to `flushed`. With `keys_end`, it replays only the batches
  // that change a lower key, which takes a fraction of the time.
  explicit ReplayFilter(Ticket flushed, std::optional<std::string> keys_end = std::nullopt)
      : last_(flushed), keys_end_(std::move(keys_end)) {}

  // No write up to this one is missing.
  Ticket last() const { return last_; }

  const char* Name() const override { return "sheaf.ReplayFilter"; }
  WalProcessingOption LogRecordFound(unsigned long long log_number, const std::string& log_name,
                                     const rocksdb::WriteBatch& batch, rocksdb::WriteBatch* changed,
                                     bool* is_changed) override;

 private:
  Ticket last_;
  const std::optional<std::string> keys_end_;
};

// In all of these, `settings` are those of a server. The error is kForbidden for a file that this
// user may not open, kNoSpace for a full disk, and otherwise kStorage.

// The last write that the table files hold. It reads only the manifest.
Result<Ticket> LastFlushed(rocksdb::Options settings, const DataFolder& folder);

// Changes nothing. `filter` must outlive the database.
Result<std::unique_ptr<rocksdb::DB>> OpenReadOnly(rocksdb::Options settings,
                                                  const DataFolder& folder,
                                                  rocksdb::WalFilter& filter);

// Changes nothing. Fails if recovery would lose a durable write, or if the precondition of
// `options` does. Returns `LastFlushed`.
Result<Ticket> RehearseRecovery(const rocksdb::Options& settings, const DataFolder& folder,
                                const RocksOptions& options);

// Recovers, or creates the database if `settings` say so.
Result<std::unique_ptr<rocksdb::DB>> OpenWritable(const rocksdb::Options& settings,
                                                  const DataFolder& folder);

}  // namespace sheaf::engine::rocks
