#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <unordered_set>
#include <vector>

#include "store/catalog/directory.h"
#include "store/check/check.h"
#include "store/files/bodies.h"
#include "store/keys/keys.h"
#include "store/keys/spelling_evidence.h"

// The steps of a check. Each notes what the rows that it read say of others, for a later one.
namespace sheaf::store {

inline constexpr std::string_view kSharedBlocks =
    "its blocks are also another file's, or wait to be freed";

struct Audit {
  using RowVisitor = absl::FunctionRef<Status(std::string_view key, std::string_view row)>;

  void Damage(std::string part, std::string problem) const {
    report({Finding::Kind::kDamage, std::move(part), std::move(problem)});
  }
  // Silent once some rows could not be read, since one of those may be the owner.
  void Leftover(std::string part, std::string problem) const {
    if (knows_all_owners()) report({Finding::Kind::kLeftover, std::move(part), std::move(problem)});
  }
  bool knows_all_owners() const { return is_complete && !has_moved(); }
  // Rows may then disagree merely because they were read at different times.
  bool has_moved() const { return view != nullptr && view->has_moved(); }
  // Turns kStorage into a finding about `part`, and passes any other failure on.
  Status Absorb(std::string_view part, Status status);
  // Visits the range. A failure of the reader or the visitor ends that, and is absorbed.
  Status Walk(std::string_view part, engine::KeyRange range, RowVisitor visit);
  // Visits each id that has rows in the space, reading only its first.
  Status ForEachId(std::string_view part, Space space,
                   absl::FunctionRef<void(std::uint64_t id)> visit);

  engine::Reader& reader;
  const absl::FunctionRef<void(const Finding&)> report;
  engine::ViewControl* const view = nullptr;
  // Each looks at one thing again, in an audit of a fresh snapshot that has read only its catalog.
  std::vector<std::function<Status(Audit& fresh)>> suspects;
  Inventory inventory;
  bool is_complete = true;

  struct Place {
    Directory directory;
    std::uint64_t parent = 0;
    std::string name;
    bool is_dropped = false;  // It, or one above it.
  };
  std::map<std::uint64_t, Place> places;

  // What the rows of a named table that has a schema have shown so far, by the table's id.
  struct NamedTable {
    std::shared_ptr<const Schema> schema;  // Null if the directory is no such table.
    SpellingEvidence spellings;
    std::set<std::string> partitionings;  // Each is a list of columns under which rows lie.
  };
  std::map<std::uint64_t, NamedTable> named_tables;
  std::string PathOf(std::uint64_t directory) const;

  // Whether a table was attached whose index builds the jobs have yet to take up.
  bool awaits_builds = false;
  // The indexes whose entries wait to be deleted, in some directory or in all.
  std::unordered_set<std::uint64_t> cleared_indexes;

  // The bodies that an item has, and those that wait for the collector.
  std::unordered_set<std::uint64_t> bodies;
  std::unordered_set<std::uint64_t> unlinked_bodies;
  // Each is a container's id above 32 bits of an inode number.
  std::unordered_set<std::uint64_t> inodes;

  struct Claim {
    Blocks blocks;
    std::string file;  // Empty if they wait for the collector, and so may be gone.
    std::string key;   // That of the file's item.
  };
  std::vector<Claim> claims;
};

// In the order in which they run.
Status AuditGarbage(Audit& audit);
Status AuditDetached(Audit& audit);
Status AuditCatalog(Audit& audit);
Status AuditIndexTasks(Audit& audit);
Status AuditFeedStates(Audit& audit);
Status AuditItems(Audit& audit);
Status AuditIndexes(Audit& audit);
Status AuditNamedTables(Audit& audit);
Status AuditBlocks(Audit& audit);
Status AuditIdempotencyRecords(Audit& audit);
Status AuditChanges(Audit& audit);
Status AuditMoments(Audit& audit);
Status AuditSuspects(Audit& audit);

// Adds the item at this key, with its body, to the suspects.
void SuspectItem(Audit& audit, std::string_view key);

}  // namespace sheaf::store
