#include "store/check/audit.h"

#include "store/catalog/catalog.h"

namespace sheaf::store {

Status Audit::Absorb(std::string_view part, Status status) {
  if (status || status.error().code != Code::kStorage) return status;
  is_complete = false;
  Damage(std::string(part), std::move(status.error().detail));
  return {};
}

Status Audit::Walk(std::string_view part, engine::KeyRange range, RowVisitor visit) {
  const auto step = [&](std::string_view key, std::string_view row) -> Result<bool> {
    if (engine::GroupOf(key).empty()) return Fail(Code::kStorage, "a row's key is malformed");
    SHEAF_TRY(visit(key, row));
    return true;
  };
  return Absorb(part, reader.ForEach(std::move(range), step));
}

Status Audit::ForEachId(std::string_view part, Space space,
                        absl::FunctionRef<void(std::uint64_t)> visit) {
  // Whatever made it incomplete would be met, and reported, again.
  if (!is_complete) return {};
  const auto cursor = reader.Scan(RangeOf(space), engine::Direction::kForward);
  while (cursor->valid() && cursor->key().size() >= kTableBytes) {
    const std::uint64_t id = IdOf(cursor->key());
    visit(id);
    cursor->SkipTo(RangeOf(space, id).end);
  }
  if (cursor->valid()) Damage(std::string(part), "a row's key is malformed");
  return Absorb(part, cursor->status());
}

std::string Audit::PathOf(std::uint64_t directory) const {
  std::string path;
  // The count ends a cycle.
  for (std::size_t depth = 0; directory != 0 && depth <= places.size(); ++depth) {
    const auto place = places.find(directory);
    if (place == places.end() || place->second.name.empty()) {
      return fmt::format("(directory {:#x})/{}", directory, path);
    }
    path.insert(0, place->second.name + '/');
    directory = place->second.parent;
  }
  return path;
}

Result<Inventory> Check(engine::Reader& reader, engine::ViewControl* view,
                        absl::FunctionRef<void(const Finding&)> report) {
  std::string mark;
  // If this cannot be read, a later step says so.
  if (reader.Get(RestoreMarkKey(), mark).value_or(false)) {
    report({Finding::Kind::kUnfinishedRestore, "the store", "`sheaf restore` has not finished"});
    return Inventory();
  }
  Audit audit{reader, report, view};
  SHEAF_TRY(AuditGarbage(audit));
  SHEAF_TRY(AuditDetached(audit));
  SHEAF_TRY(AuditCatalog(audit));
  SHEAF_TRY(AuditFeedStates(audit));
  SHEAF_TRY(AuditIndexTasks(audit));
  if (view != nullptr) view->AllowMoves();
  for (const auto step : {AuditItems, AuditIndexes, AuditNamedTables, AuditBlocks,
                          AuditIdempotencyRecords, AuditChanges, AuditMoments, AuditSuspects}) {
    SHEAF_TRY(step(audit));
  }
  audit.inventory.spans_snapshots = audit.has_moved();
  return audit.inventory;
}

}  // namespace sheaf::store
