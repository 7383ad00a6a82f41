#pragma once

#include <rocksdb/write_batch.h>

#include <atomic>
#include <memory>
#include <string>

#include "engine/engine.h"

namespace sheaf::engine::rocks {

// RocksDB's recovery stops at the first bad record of its log, and cannot tell a tail that a power
// cut tore from damage to writes that were acknowledged. So after each fsync, the ticket that it
// covered is recorded in two places, neither of which costs a commit a second fsync:
//
// - The file SYNCED. It survives a crash of the process, and is synced once writes pause.
// - A note in the next record of the log, which the next fsync makes durable.
//
// A note carries a random salt that SYNCED holds. So it can be found past any damage, no stored
// value can pass for one, and deleting SYNCED makes them all void.
class SyncMark {
 public:
  // The ticket in the file; 0 if there is none.
  static Ticket Read(const std::string& folder);
  // Fails if RocksDB has `recovered` less than the file or a note shows to have been durable.
  static Status Check(const std::string& folder, Ticket recovered);

  // Leaves the file's content as it is.
  static Result<std::unique_ptr<SyncMark>> Open(const std::string& folder);
  SyncMark(const SyncMark&) = delete;
  ~SyncMark();

  // Comes after recovery and before any write. It replaces the salt of the last run.
  void Start(Ticket durable);
  void Raise(Ticket durable);
  // Makes the file durable.
  void Sync() const;
  // Adds a note to a batch that is about to be written, if the mark has risen since the last one.
  // Safe to call from any thread.
  void Annotate(rocksdb::WriteBatch& batch);

 private:
  SyncMark(int descriptor, std::uint64_t salt) : descriptor_(descriptor), salt_(salt) {}

  void Write(Ticket durable) const;

  const int descriptor_;
  const std::uint64_t salt_;
  std::atomic<Ticket> unnoted_ = 0;
};

}  // namespace sheaf::engine::rocks
