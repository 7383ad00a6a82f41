#include "store/backup/last_backup.h"

#include <algorithm>

#include "base/bytes.h"
#include "store/keys/catalog_keys.h"
#include "store/keys/keys.h"
#include "store/state.h"

namespace sheaf::store {
namespace {

Result<Nanos> ReadLastBackupTime(engine::PointReader& reader) {
  std::string row;
  SHEAF_TRY(reader.Get(LastBackupKey(), row));
  return ByteReader(row).Little<Nanos>();
}

}  // namespace

std::string LastBackupKey() { return Group(Space::kMeta, 0, kLastBackupLabel); }

Status ConfirmBackup(Session& session, Nanos taken) {
  SHEAF_TRY(session.RequireBlocking());
  const std::string key = LastBackupKey();
  Nanos newest = 0;
  SHEAF_TRY(session.engine().Transact({{key}}, [&](engine::Transaction& transaction) -> Status {
    SHEAF_ASSIGN(const Nanos known, ReadLastBackupTime(transaction));
    // A time in the future, from a clock that was wrong, would hide that backups have stopped.
    const Nanos now = session.store().Now();
    newest = std::max(std::min(taken, now), known <= now ? known : 0);
    std::string row;
    AppendLittle(row, newest);
    transaction.Put(key, row);
    return {};
  }));
  session.store().state().last_backup = newest;
  return {};
}

std::optional<Nanos> LastBackupTime(const Store& store) {
  const Nanos time = store.state().last_backup;
  return time > 0 ? std::optional(time) : std::nullopt;
}

Status RefreshLastBackupTime(Session& session) {
  std::atomic<Nanos>& known = session.store().state().last_backup;
  Nanos before = known;
  SHEAF_ASSIGN(const auto snapshot, session.engine().Snapshot());
  SHEAF_ASSIGN(const Nanos stored, ReadLastBackupTime(*snapshot));
  // A confirmation that came meanwhile is newer.
  known.compare_exchange_strong(before, stored);
  return {};
}

}  // namespace sheaf::store
