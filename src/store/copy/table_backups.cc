#include "store/copy/table_backups.h"

#include "base/bytes.h"
#include "store/access/audit_trail.h"
#include "store/access/caller.h"
#include "store/catalog/resolve.h"

namespace sheaf::store {
namespace {

// A backup's note is this, and then its name.
struct BackupFigures {
  std::uint64_t source_id = 0;
  Nanos source_created = 0;
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

Detached AsBackup(Detached hidden, const CopyTask& task) {
  hidden.kind = Detached::Kind::kBackup;
  AppendLittle(hidden.note,
               BackupFigures{task.source.id, task.source.ctime, task.rows, task.bytes});
  hidden.note.append(task.backup_name);
  return hidden;
}

TableBackup DescribeStoredBackup(Detached stored, bool is_ready) {
  ByteReader note(stored.note);
  const auto figures = note.Little<BackupFigures>();
  std::string name(note.rest());
  return {std::move(stored),      is_ready,     std::move(name), figures.source_id,
          figures.source_created, figures.rows, figures.bytes};
}

}  // namespace

Status ForEachTableBackup(Session& session, PathView path,
                          absl::FunctionRef<void(TableBackup)> visit) {
  SHEAF_TRY(session.RequireBlocking());
  if (!path.is_container()) SHEAF_TRY(RequireReach(session, path));
  const AncestorAccess through_root(session);
  SHEAF_ASSIGN(const TableSnapshot root, OpenTableSnapshot(session, path.root()));
  const std::uint64_t container = root.table.container;
  const auto offer = [&](Detached stored, bool is_ready) -> Result<bool> {
    Path table(path.root());
    SHEAF_TRY(table.Append(stored.path));
    if ((path.is_container() || table.view() == path) && Reaches(session, table)) {
      visit(DescribeStoredBackup(std::move(stored), is_ready));
    }
    return true;
  };
  constexpr Detached::Kind kKind = Detached::Kind::kBackup;
  SHEAF_TRY(ForEachDetached(*root.reader,
                            path.is_container() ? DetachedRows(kKind, container)
                                                : DetachedAt(kKind, container, path.inside()),
                            [&](Detached stored) { return offer(std::move(stored), true); }));
  return ForEachCopyTask(
      *root.reader, RunningCopyRows(), [&](const CopyTask& task) -> Result<bool> {
        if (task.backup_name.empty() || ContainerOf(task.target.id) != container) return true;
        SHEAF_ASSIGN(Detached hidden, ReadHiddenTable(*root.reader, task.target));
        return offer(AsBackup(std::move(hidden), task), false);
      });
}

Status DeleteTableBackup(Session& session, PathView table, const TableBackup& backup) {
  SHEAF_TRY(RequireReach(session, table));
  const Result<bool> is_deleted = DiscardIfListed(session, backup.stored);
  if (is_deleted && !*is_deleted) return Fail(Code::kNotFound);
  const std::string detail = "backup " + backup.name;
  return Audited(session, is_deleted ? Status() : Fail(is_deleted.error()),
                 {.action = "purge", .target = table.text(), .detail = detail});
}

Status KeepAsBackup(engine::Transaction& transaction, const CopyTask& task) {
  SHEAF_ASSIGN(Detached hidden, ReadHiddenTable(transaction, task.target));
  transaction.Delete(hidden.Key());
  PutDetached(transaction, AsBackup(std::move(hidden), task));
  return {};
}

}  // namespace sheaf::store
