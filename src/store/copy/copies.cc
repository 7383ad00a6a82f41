#include "store/copy/copies.h"

#include <algorithm>

#include "base/text.h"
#include "store/access/audit_trail.h"
#include "store/access/caller.h"
#include "store/catalog/resolve.h"
#include "store/changes/feed_settings.h"
#include "store/changes/history.h"
#include "store/copy/rewind.h"
#include "store/copy/table_backups.h"
#include "store/items/records.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

// Whether it is a declared table that holds nothing but a schema from before `time`.
Result<bool> IsUnusedDeclared(Session& session, engine::Reader& reader, const Table& table,
                              Nanos time) {
  if (!table.definition.key_rule().is_declared()) return false;
  bool is_unused = true;
  SHEAF_TRY(reader.ForEach(EntriesOf(table.id), [&](std::string_view, std::string_view) {
    is_unused = false;
    return Result<bool>(false);
  }));
  if (!is_unused) return false;
  const ItemKey schema = table.codec().KeyOf(kSchemaFile);
  SHEAF_TRY(reader.ForEach(RangeOf(Space::kItems, table.id),
                           [&](std::string_view key, std::string_view row) -> Result<bool> {
                             if (!IsItemKey(key)) return true;
                             ItemHeader header;
                             SHEAF_TRY(DecodeRowHeader(row, header));
                             is_unused = key == schema.bytes()
                                             ? header.mtime < time
                                             : header.ExpiredAt(session.store().Now());
                             return is_unused;
                           }));
  return is_unused;
}

struct CopyPlan {
  DirectoryEntry source;
  DirectoryEntry target;  // It exists if the items are to get its keys.
  std::uint64_t running_id = 0;
};

Status ReadCopySource(Session& session, engine::Reader& reader, const CopyRequest& request,
                      DirectoryEntry& source) {
  SHEAF_TRY(ReadEntry(reader, source));
  if (request.backup != nullptr) {
    SHEAF_ASSIGN(const auto backup, ReadDetached(reader, request.backup->Key()));
    if (!backup) return Fail(Code::kNotFound, "the backup was deleted");
    source.directory = backup->directory;
    source.id = source.directory.id;
    source.holds = source.directory.holds;
    source.definition = source.directory.definition;
  }
  if (!source.exists()) {
    return Fail(Code::kNotFound, "there is no table at {}", Quote(request.from.text()));
  }
  if (source.definition.stream) return CannotCopyStream(request.from);
  if (!request.at) return {};
  SHEAF_TRY(CheckCanRewind(reader, source, *request.at, session.store().Now()));
  return CheckSchemaUnchanged(reader, request.from, source.directory, *request.at);
}

Result<CopyPlan> PlanCopy(Session& session, engine::Reader& reader, const CopyRequest& request) {
  CopyPlan plan{.source = {{request.from}}, .target = {{request.to}}};
  SHEAF_TRY(ReadCopySource(session, reader, request, plan.source));
  if (!request.backup_name.empty()) {
    plan.target.container = plan.source.container;
    return plan;
  }
  SHEAF_TRY(ReadEntry(reader, plan.target));
  SHEAF_TRY(ForEachCopyTask(reader, RunningCopyRows(), [&](const CopyTask& other) -> Result<bool> {
    if (!other.backup_name.empty() || other.target.path.view() != request.to) return true;
    if (other.source.id != plan.source.id || other.from.view() != request.from ||
        other.at != request.at.value_or(0)) {
      return Fail(Code::kNotEmpty,
                  "another copy to {} is running, with the Id {:x}; cancel that, or choose another "
                  "path",
                  Quote(request.to.text()), other.target.id);
    }
    plan.running_id = other.target.id;
    return false;
  }));
  if (!plan.target.exists() || plan.running_id != 0) return plan;
  if (request.backup != nullptr || request.to == request.from) return NameTaken(request.to);
  SHEAF_ASSIGN(const bool is_unused, IsUnusedDeclared(session, reader, plan.target, INT64_MAX));
  if (!is_unused) return NameTaken(request.to);
  return plan;
}

Result<std::uint64_t> AddCopy(Session& session, CatalogWriter& catalog, const CopyRequest& request,
                              const CopyPlan& plan, std::vector<engine::KeyRange> ranges) {
  engine::Transaction& transaction = catalog.transaction();
  Directory like = (plan.target.exists() ? plan.target : plan.source).directory;
  // Such a copy takes the declared table's feed when it takes its place.
  if (plan.target.exists()) like.definition.feed.reset();
  if (request.redefine) SHEAF_TRY(request.redefine(like.definition));
  CopyTask task{.from = Path(request.from),
                .source = plan.source.directory,
                .declared_id = plan.target.id,
                .backup_name = std::string(request.backup_name)};
  SHEAF_ASSIGN(task.target, AddHiddenTable(session, catalog, request.to, like));
  if (request.at) {
    transaction.Announce({plan.source.id});
    SHEAF_ASSIGN(task.last_change, transaction.Stamp());
    task.at = task.rewound_to = *request.at;
  }
  SHEAF_ASSIGN(task.moment, KeepMoment(session, transaction, std::move(ranges), MomentOwner::kJob));
  PutCopyTask(transaction, task);
  return task.target.id;
}

// Leaves `id` at 0 for a copy that was running already.
Status StartCopy(Session& session, const CopyRequest& request, std::uint64_t& id,
                 std::uint64_t& running_id) {
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.CloseGate());
  SHEAF_ASSIGN(auto snapshot, session.engine().Snapshot());
  SHEAF_ASSIGN(const CopyPlan plan, PlanCopy(session, *snapshot, request));
  running_id = plan.running_id;
  if (running_id != 0) return {};
  SHEAF_ASSIGN(const std::vector<engine::KeyRange> ranges, RangesOfTree(*snapshot, plan.source));
  snapshot.reset();
  return ChangeCatalog(session, {DirectoriesGroup(plan.target.container)},
                       [&](CatalogWriter& catalog) -> Status {
                         SHEAF_ASSIGN(id, AddCopy(session, catalog, request, plan, ranges));
                         return {};
                       });
}

// The copy takes the place of the declared table, and what that has been given meanwhile.
Status ReplaceDeclared(Session& session, CatalogWriter& catalog, const CopyTask& task) {
  engine::Transaction& transaction = catalog.transaction();
  SHEAF_ASSIGN(const DirectoryEntry declared, catalog.Read(task.target.path));
  SHEAF_ASSIGN(Detached hidden, ReadHiddenTable(transaction, task.target));
  TableDef& definition = hidden.directory.definition;
  // Its indexes are older than the copy's own directory if they were there when that was made.
  const auto is_older = [&](const IndexDef& index) { return index.id < task.target.id; };
  const std::span<const IndexDef> indexes = declared.definition.all_indexes();
  SHEAF_ASSIGN(const bool is_unused,
               IsUnusedDeclared(session, transaction, declared, task.target.since));
  if (declared.id != task.declared_id || !is_unused || !std::ranges::all_of(indexes, is_older) ||
      std::ranges::count_if(indexes, &IndexDef::is_kept) != std::ssize(definition.all_indexes())) {
    return Fail(Code::kNotEmpty,
                "{} was written, redefined or dropped during the copy, and was left as it is; copy "
                "again",
                Quote(declared.path.text()));
  }
  definition.time_to_live = declared.definition.time_to_live;
  definition.properties = declared.definition.properties;
  if (!definition.expiry_attribute().empty()) hidden.directory.holds |= kHoldsExpiring;
  SHEAF_TRY(ApplyFeed(transaction, hidden.directory, declared.definition.feed));
  PutDetached(transaction, hidden);
  return catalog.Drop(declared);
}

// `body` sets how the task ends. Closing the gate also wakes those who watch it.
Status EndCopy(Session& session, const CopyTask& task,
               absl::FunctionRef<Status(CatalogWriter&, CopyTask&)> body) {
  {
    SHEAF_ASSIGN(const engine::Gate::Hold hold, session.CloseGate());
    SHEAF_TRY(ChangeCatalog(session, {DirectoriesGroup(ContainerOf(task.target.id))},
                            [&](CatalogWriter& catalog) -> Status {
                              CopyTask ended = task;
                              SHEAF_TRY(body(catalog, ended));
                              SHEAF_TRY(ReleaseMoment(catalog.transaction(), task.moment));
                              ended.ended = session.store().Now();
                              ended.source.definition = {};
                              ended.next_key.clear();
                              PutCopyTask(catalog.transaction(), ended);
                              return {};
                            }));
  }
  // The copy has ended, and any of these rows that stay go with its task.
  if (task.at != 0) static_cast<void>(DropRows(session, RewoundRowsOf(task.target.id)));
  return {};
}

Status Abandon(Session& session, CatalogWriter& catalog, CopyTask& task, const Error& error) {
  task.state = StateAfter(error);
  task.failure = error.detail;
  const Result<Detached> hidden = ReadHiddenTable(catalog.transaction(), task.target);
  if (hidden) return DiscardDetached(session, catalog.transaction(), *hidden);
  return StateAfter(hidden.error()) == CopyTask::State::kRunning ? Fail(hidden.error()) : Status();
}

Result<CopyTask> FindCopy(Session& session, std::uint64_t id, PathView from, PathView to) {
  SHEAF_TRY(RequireReach(session, from));
  SHEAF_TRY(RequireReach(session, to));
  SHEAF_ASSIGN(std::optional<CopyTask> task, ReadCopyTask(session.engine(), id));
  if (task && task->from.view() == from && task->target.path.view() == to) return *std::move(task);
  return Fail(Code::kNotFound,
              "no copy from {} to {} has that Id, or it ended over a day ago; send the first "
              "request's members again, with the Id of its reply",
              Quote(from.text()), Quote(to.text()));
}

}  // namespace

Result<std::uint64_t> BeginCopy(Session& session, const CopyRequest& request) {
  SHEAF_TRY(RequireReach(session, request.from));
  SHEAF_TRY(RequireReach(session, request.to));
  SHEAF_TRY(CheckNameOfTable(request.from));
  SHEAF_TRY(CheckNameOfTable(request.to));
  SHEAF_TRY(session.RequireBlocking());
  {
    // Closing the gate holds up every request, so what is sure to fail does not get that far.
    SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
    SHEAF_ASSIGN(const CopyPlan plan, PlanCopy(session, *snapshot, request));
    if (plan.running_id != 0) return plan.running_id;
  }
  std::uint64_t id = 0;
  std::uint64_t running_id = 0;
  Status started = StartCopy(session, request, id, running_id);
  if (running_id != 0) return running_id;
  const std::string detail =
      request.at ? fmt::format("at {}", *request.at / kNanosPerSecond) : std::string();
  AuditEvent event{"copy", request.to.text(), request.from.text(), detail};
  if (request.backup != nullptr) event.action = "restore";
  if (!request.backup_name.empty())
    event = {"backup", request.from.text(), {}, request.backup_name};
  SHEAF_TRY(Audited(session, std::move(started), event));
  session.store().state().new_copy.Ring();
  return id;
}

Result<WatchedCopy> WatchCopy(Session& session, std::uint64_t id, PathView from, PathView to) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const engine::Gate::Hold hold, session.PassGate());
  WatchedCopy watched;
  SHEAF_ASSIGN(watched.task, FindCopy(session, id, from, to));
  if (watched.task.state == CopyTask::State::kRunning) {
    watched.watch = session.store().engine().WatchTopic({id});
  }
  return watched;
}

Status CancelCopy(Session& session, std::uint64_t id, PathView from, PathView to) {
  SHEAF_TRY(session.RequireBlocking());
  SHEAF_ASSIGN(const CopyTask task, FindCopy(session, id, from, to));
  if (task.state != CopyTask::State::kRunning) return {};
  bool has_ended = false;
  Status cancelled = EndCopy(session, task, [&](CatalogWriter& catalog, CopyTask& ended) -> Status {
    SHEAF_ASSIGN(const auto stored, ReadCopyTask(catalog.transaction(), id));
    has_ended = !stored || stored->state != CopyTask::State::kRunning;
    if (has_ended) return Fail(Code::kConditionFailed);
    return Abandon(session, catalog, ended, {Code::kInvalidArgument, "the copy was cancelled"});
  });
  return has_ended ? Status() : cancelled;
}

Failure CannotCopyStream(PathView stream) {
  return Invalid("{} is a stream, and only tables are copied; name a table that holds none",
                 Quote(stream.text()));
}

Status FinishCopy(Session& session, const CopyTask& task) {
  return EndCopy(session, task, [&](CatalogWriter& catalog, CopyTask& ended) -> Status {
    SHEAF_TRY(RequireLatest(catalog.transaction(), task));
    ended.state = CopyTask::State::kDone;
    if (!task.backup_name.empty()) return KeepAsBackup(catalog.transaction(), task);
    if (task.declared_id != 0) SHEAF_TRY(ReplaceDeclared(session, catalog, task));
    return PublishHiddenTable(catalog, task.target);
  });
}

Status FailCopy(Session& session, const CopyTask& task, const Error& error) {
  return EndCopy(session, task, [&](CatalogWriter& catalog, CopyTask& ended) -> Status {
    SHEAF_TRY(RequireLatest(catalog.transaction(), task));
    return Abandon(session, catalog, ended, error);
  });
}

}  // namespace sheaf::store
