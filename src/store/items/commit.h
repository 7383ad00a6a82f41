#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "store/catalog/table.h"
#include "store/index/upkeep.h"
#include "store/items/records.h"
#include "store/store.h"

// The one way in which an item changes. Whatever must follow every change belongs here.
namespace sheaf::store {

enum class Cause : std::uint8_t {
  kWrite,   // A put, an update or a delete.
  kMove,    // Either half of a move. The item that leaves takes its body along.
  kExpire,  // Its time to live has ended.
  kDrop,    // Its table was dropped, and has waited for `collect_after`.
};

// What an item is to become. The change's stamp replaces the mtime, which it exceeds, and a ctime
// of 0.
struct NewImage {
  ItemHeader header;
  std::string_view attributes;  // From EncodeAttributes.
};

// A committed change. Its images last until the session's next item is loaded or written.
struct Change {
  Nanos stamp = 0;  // 0 if there was nothing to delete.
  // Whole records, each empty for no item. The first may have expired.
  std::string_view before;
  std::string_view after;
};

// What a transaction holds besides its row groups.
struct EditLocks {
  enum class State : std::uint8_t { kNone, kNeeded, kHeld };

  State catalog = State::kNone;      // The group of its container's directories.
  State closed_gate = State::kNone;  // For a schema that changes its table's definition.
  std::vector<PathView> redefined;   // The tables of such schemas.
  UniqueLocks unique;
  bool is_alone = false;  // Nobody else can reach what it writes, so it needs none of `unique`.
};

// Writes items within one engine transaction, which holds their groups.
class Committer {
 public:
  // If it needs one of `locks` that is not kHeld, that becomes kNeeded and the call fails with
  // kRestart. A call that lacks memory fails likewise.
  Committer(Session& session, engine::Transaction& transaction, EditLocks& locks);

  // Replaces `before`, the record that is stored under its key, with `after`; null deletes it. A
  // missing table is created. All that can fail is checked before the first write, so after any
  // failure but kStorage and kRestart the transaction may go on.
  Result<Change> Commit(Table& table, StoredItem& before, const NewImage* after, Cause cause);

  // From here on, a repeat in a unique index fails only in `CheckDeferred`, which must then come
  // before the transaction commits. So items may trade their values.
  void DeferUniqueChecks() { defers_checks_ = true; }
  std::size_t deferred_count() const { return unchecked_.size(); }
  // An error's `operation` is how many checks were deferred before the one that failed.
  Status CheckDeferred();
  UniqueLocks& unique_locks() { return locks_.unique; }

  // For LoadItem: reserves the memory for rewriting a long record.
  Status AdmitRecord(std::size_t record_bytes);

  std::size_t written_bytes() const { return written_bytes_; }

 private:
  Result<Change> Write(Table& table, StoredItem& before, const NewImage* after, Cause cause);
  Result<Change> WriteWithFeed(Table& table, StoredItem& before, const NewImage* after,
                               Cause cause);
  Result<Change> Put(Table& table, StoredItem& before, const NewImage& after);
  Result<Change> Delete(const Table& table, const StoredItem& before, Cause cause);
  // Makes sure that the table exists, and is known to hold such things as `holds`.
  Status PrepareTable(Table& table, std::uint8_t holds);
  Status PrepareSchemaChange(const Table& table, const NewImage* after);
  // Prepares the session's IndexUpkeep, and returns how many bytes it will write.
  Result<std::size_t> PlanIndexes(const Table& table, const StoredItem& before,
                                  std::string_view after);
  Status ReserveMemory(std::size_t record_bytes);
  Result<Nanos> Stamp(Nanos above);
  void ReleaseBody(const Table& table, const Body& body, Nanos since);

  Session& session_;
  engine::Transaction& transaction_;
  EditLocks& locks_;
  Nanos first_stamp_ = 0;
  std::size_t written_bytes_ = 0;
  std::vector<std::uint64_t> created_tables_;
  bool defers_checks_ = false;
  std::vector<IndexUpkeep::Unchecked> unchecked_;
};

// Tells the background jobs what the session's last Committer did. Call it once that has committed.
void PublishChanges(Session& session);

}  // namespace sheaf::store
