#include "store/jobs/backlog.h"

#include <algorithm>
#include <utility>

#include "store/items/records.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kMostWaitingExpiries = 16'384;
constexpr std::size_t kMostWaitingGroups = 4096;

}  // namespace

void Deletions::Add(const Deletions& more) {
  if (rows == 0 || more.keys.begin < keys.begin) keys.begin = more.keys.begin;
  if (more.keys.end > keys.end) keys.end = more.keys.end;
  rows += more.rows;
  bytes += more.bytes;
}

void Backlog::AddWrittenTable(std::uint64_t table) {
  const std::lock_guard lock(mutex_);
  written_.insert(table);
}

void Backlog::AddExpiry(DueRange range) {
  const std::lock_guard lock(mutex_);
  if (expiries_.size() < kMostWaitingExpiries) {
    expiries_.push_back(std::move(range));
    return;
  }
  Nanos& due = table_expiries_.try_emplace(IdOf(range.keys.begin), range.due).first->second;
  due = std::min(due, range.due);
}

void Backlog::AddDeletions(const Deletions& deletions) {
  const std::string_view key = deletions.keys.begin;
  const std::lock_guard lock(mutex_);
  deletions_[std::string(key.substr(0, kTableBytes))].Add(deletions);
  const std::string_view group = engine::GroupOf(key);
  if (const auto found = deletions_.find(group); found != deletions_.end()) {
    found->second.Add(deletions);
  } else if (deletions_.size() < kMostWaitingGroups) {
    deletions_.emplace(group, deletions);
  }
}

std::set<std::uint64_t> Backlog::TakeWrittenTables() {
  const std::lock_guard lock(mutex_);
  ++generation_;
  return std::exchange(written_, {});
}

std::vector<DueRange> Backlog::TakeExpiries() {
  const std::lock_guard lock(mutex_);
  for (const auto& [table, due] : std::exchange(table_expiries_, {})) {
    expiries_.push_back({due, RangeOf(Space::kItems, table)});
  }
  return std::exchange(expiries_, {});
}

DeletionsByPrefix Backlog::TakeDeletions() {
  const std::lock_guard lock(mutex_);
  return std::exchange(deletions_, {});
}

void BacklogNotes::Clear() {
  tables_.clear();
  expiries_.clear();
  deletions_.clear();
}

void BacklogNotes::NoteTable(std::uint64_t table) {
  if (std::ranges::find(tables_, table) == tables_.end()) tables_.push_back(table);
}

void BacklogNotes::NotePut(const ItemKey& key, Nanos expires) {
  NoteTable(key.table());
  if (expires == 0) return;
  expiries_.push_back({expires, {std::string(key.bytes())}, /*is_one_write=*/true});
}

void BacklogNotes::NoteDeletion(const ItemKey& key, std::size_t record_bytes) {
  NoteTable(key.table());
  // The later parts of a long record lie at the end of its group.
  std::string end = IsLongRecord(record_bytes) ? AfterGroup(key.group()) : After(key.bytes());
  Deletions deletion{
      {std::string(key.bytes()), std::move(end)}, 1, key.bytes().size() + record_bytes};
  if (!deletions_.empty() && deletions_.back().keys.begin.starts_with(key.group())) {
    deletions_.back().Add(deletion);
  } else {
    deletions_.push_back(std::move(deletion));
  }
}

void BacklogNotes::PublishTo(Backlog& backlog) {
  const std::uint64_t generation = backlog.generation();
  for (const std::uint64_t table : tables_) {
    if (table == published_table_ && generation == published_generation_) continue;
    backlog.AddWrittenTable(table);
    published_table_ = table;
    published_generation_ = generation;
  }
  for (DueRange& range : expiries_) backlog.AddExpiry(std::move(range));
  for (const Deletions& deletions : deletions_) backlog.AddDeletions(deletions);
  Clear();
}

}  // namespace sheaf::store
