#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "store/keys/keys.h"

// What commits leave for the background jobs, so that those need not search for it. It lies in
// memory alone: after a start, the survey finds what is still to be done.
namespace sheaf::store {

// Rows of one table, none of which expires before `due`.
struct DueRange {
  Nanos due = 0;
  engine::KeyRange keys;
  // It stands for one write of the key `keys.begin`. A later write of that key has its own.
  bool is_one_write = false;
};

// Rows that were deleted within `keys`.
struct Deletions {
  engine::KeyRange keys;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;

  void Add(const Deletions& more);
};

// By the prefix that their keys share: a table's, or a group's.
using DeletionsByPrefix = std::map<std::string, Deletions, std::less<>>;

// Its memory follows the number of tables, however far the jobs fall behind. Safe to use from any
// thread.
class Backlog {
 public:
  void AddWrittenTable(std::uint64_t table);
  // When too many wait, it keeps only their table and the earliest time.
  void AddExpiry(DueRange range);
  // For the rows of one group.
  void AddDeletions(const Deletions& deletions);

  std::set<std::uint64_t> TakeWrittenTables();
  std::vector<DueRange> TakeExpiries();
  DeletionsByPrefix TakeDeletions();

  // It rises whenever the written tables are taken.
  std::uint64_t generation() const { return generation_; }

 private:
  std::mutex mutex_;
  std::atomic<std::uint64_t> generation_ = 1;
  std::set<std::uint64_t> written_;
  std::vector<DueRange> expiries_;
  std::map<std::uint64_t, Nanos> table_expiries_;
  DeletionsByPrefix deletions_;
};

// What one session's transaction has done, until it commits.
class BacklogNotes {
 public:
  void Clear();
  // `expires` is 0 for never.
  void NotePut(const ItemKey& key, Nanos expires);
  void NoteDeletion(const ItemKey& key, std::size_t record_bytes);
  void PublishTo(Backlog& backlog);

 private:
  void NoteTable(std::uint64_t table);

  std::vector<std::uint64_t> tables_;
  std::vector<DueRange> expiries_;
  std::vector<Deletions> deletions_;
  // A run of plain writes to one table takes the backlog's lock once in each generation.
  std::uint64_t published_table_ = 0;
  std::uint64_t published_generation_ = 0;
};

}  // namespace sheaf::store
