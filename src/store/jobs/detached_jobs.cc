#include <algorithm>
#include <map>

#include "base/log.h"
#include "base/text.h"
#include "store/catalog/dropped.h"
#include "store/catalog/hidden.h"
#include "store/index/tasks.h"
#include "store/jobs/garbage.h"
#include "store/jobs/job.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

constexpr std::size_t kDetachedPerStep = 1024;
// Another server's clock may be behind, or this one may have been set back.
constexpr Nanos kBetweenDroppedSearches = 600 * kNanosPerSecond;

// The oldest first.
Result<std::vector<Detached>> OldestDetached(Session& session, Detached::Kind kind,
                                             std::size_t count) {
  std::multimap<Nanos, Detached> oldest;
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_TRY(ForEachDetached(*snapshot, DetachedRows(kind), [&](Detached next) -> Result<bool> {
    SHEAF_TRY(session.CheckCancellation());
    const Nanos since = next.since;
    oldest.emplace(since, std::move(next));
    if (oldest.size() > count) oldest.erase(std::prev(oldest.end()));
    return true;
  }));
  std::vector<Detached> found;
  found.reserve(oldest.size());
  for (auto& [since, detached] : oldest) found.push_back(std::move(detached));
  return found;
}

// Hands dropped tables to the collector once they have waited, or sooner if the disk is low.
class DroppedJob final : public Job {
 public:
  DroppedJob() : Job("ending the wait of dropped tables", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    Store& store = session.store();
    if (IsLowOnDisk(store)) {
      SHEAF_TRY(MakeRoom(session));
    } else {
      for_room_ = 1;
    }
    const Nanos now = store.Now();
    if (now < next_search_) return Progress();
    SHEAF_ASSIGN(const std::vector<Detached> oldest,
                 OldestDetached(session, Detached::Kind::kDropped, kDetachedPerStep));
    // Whatever is dropped from now on waits at least this long.
    Nanos next_search = now + std::min(store.keep_dropped(), kBetweenDroppedSearches);
    for (const Detached& dropped : oldest) {
      if (now - dropped.since < store.keep_dropped()) {
        next_search_ =
            now + std::min(next_search - now,
                           store.keep_dropped() - std::max<Nanos>(now - dropped.since, 0));
        return Progress{.rows_read = oldest.size()};
      }
      SHEAF_TRY(session.CheckCancellation());
      SHEAF_TRY(DiscardIfListed(session, dropped));
    }
    const bool has_more = oldest.size() == kDetachedPerStep;
    next_search_ = has_more ? 0 : next_search;
    return Progress{.has_more = has_more, .rows_read = oldest.size()};
  }

 private:
  // It frees the oldest, waits for the collector, and frees twice as many if that was not enough.
  Status MakeRoom(Session& session) {
    SHEAF_ASSIGN(const bool is_collecting, IsCollectingTables(session));
    if (is_collecting) return {};
    SHEAF_ASSIGN(const std::vector<Detached> oldest,
                 OldestDetached(session, Detached::Kind::kDropped, for_room_));
    for (const Detached& dropped : oldest) {
      SHEAF_ASSIGN(const bool is_freed, DiscardIfListed(session, dropped));
      if (!is_freed) continue;
      LogWarning(fmt::format("the disk is low, so the dropped table {} is freed before its time",
                             Quote(dropped.path)));
    }
    if (!oldest.empty()) for_room_ = std::min(2 * for_room_, kDetachedPerStep);
    return {};
  }

  static Result<bool> IsCollectingTables(Session& session) {
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    // An entry that has been due for longer is one that the collector passes over.
    const Nanos due = session.store().DueAtOnce(session.store().Now());
    SHEAF_ASSIGN(const std::vector<Garbage> entries,
                 ReadGarbage(*snapshot, due - kBetweenDroppedSearches, due, kDetachedPerStep));
    return std::ranges::count(entries, Garbage::Kind::kDirectory, &Garbage::kind) > 0;
  }

  Nanos next_search_ = 0;
  std::size_t for_room_ = 1;
};

// Tells the other jobs what the directories hold that were attached, since those jobs passed over
// them while they were not.
class AttachedJob final : public Job {
 public:
  AttachedJob() : Job("taking up a table that was copied or brought back", Owner::kLeader) {}

  Result<Progress> Step(Session& session) override {
    SHEAF_ASSIGN(const std::vector<Detached> attached,
                 OldestDetached(session, Detached::Kind::kAttached, kDetachedPerStep));
    for (const Detached& top : attached) {
      std::vector<IndexTask> builds;
      for (std::vector<Directory> left = {top.directory}; !left.empty();) {
        SHEAF_TRY(session.CheckCancellation());
        const Directory directory = std::move(left.back());
        left.pop_back();
        TakeUp(session.store(), directory, builds);
        SHEAF_TRY(AddChildren(session, directory.id, left));
      }
      SHEAF_TRY(Finish(session, top, builds));
    }
    return Progress{.has_more = attached.size() == kDetachedPerStep};
  }

 private:
  static void TakeUp(Store& store, const Directory& directory, std::vector<IndexTask>& builds) {
    Backlog& backlog = store.state().backlog;
    backlog.AddWrittenTable(directory.id);
    if ((directory.holds & kHoldsExpiring) != 0) {
      backlog.AddExpiry({store.Now(), RangeOf(Space::kItems, directory.id)});
    }
    for (const IndexDef& index : directory.definition.all_indexes()) {
      if (index.state != IndexDef::State::kBuilding) continue;
      builds.push_back({.index = index.id, .table = directory.id});
    }
  }

  static Status AddChildren(Session& session, std::uint64_t parent, std::vector<Directory>& out) {
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    return snapshot->ForEach(EntriesOf(parent), [&](std::string_view, std::string_view row) {
      // The survey reports a damaged entry.
      if (Result<Directory> child = DecodeDirectory(row)) out.push_back(*std::move(child));
      return Result<bool>(true);
    });
  }

  // A task whose index is not building any more removes itself.
  static Status Finish(Session& session, const Detached& top, std::span<const IndexTask> builds) {
    SHEAF_TRY(ChangeDirectoriesOf(
        session, ContainerOf(top.directory.id), [&](CatalogWriter& catalog) -> Status {
          for (const IndexTask& build : builds) {
            SHEAF_ASSIGN(const auto stored, ReadIndexTask(catalog.transaction(), build));
            if (!stored) PutIndexTask(catalog.transaction(), build);
          }
          catalog.transaction().Delete(top.Key());
          return {};
        }));
    if (!builds.empty()) session.store().state().new_index.Ring();
    return {};
  }
};

// Only a process itself knows which of its hidden tables are still wanted.
class OrphanJob final : public Job {
 public:
  OrphanJob() : Job("freeing an unfinished table", Owner::kEachProcess) {}

  Result<Progress> Step(Session& session) override {
    SHEAF_TRY(DiscardOrphanedTables(session));
    return Progress();
  }
};

}  // namespace

std::unique_ptr<Job> MakeDroppedJob() { return std::make_unique<DroppedJob>(); }
std::unique_ptr<Job> MakeAttachedJob() { return std::make_unique<AttachedJob>(); }
std::unique_ptr<Job> MakeOrphanJob() { return std::make_unique<OrphanJob>(); }

}  // namespace sheaf::store
